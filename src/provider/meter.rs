//! What a run has spent, and whether it must stop.

use std::sync::{Mutex, OnceLock, PoisonError};

use tokio::sync::watch;

use crate::artifact::Usage;
use crate::config::Price;
use crate::error::Problem;

#[derive(Debug)]
pub struct Meter {
    spent_usd: Mutex<f64>,
    budget_usd: Option<f64>,
    reason: OnceLock<Problem>,
    stopping: watch::Sender<bool>,
}

impl Meter {
    pub fn new(budget_usd: Option<f64>) -> Self {
        Self { spent_usd: Mutex::new(0.0), budget_usd, reason: OnceLock::new(), stopping: watch::Sender::new(false) }
    }

    pub fn spend(&self, usd: f64) {
        *self.spent_usd.lock().unwrap_or_else(PoisonError::into_inner) += usd;
    }

    pub fn spent_usd(&self) -> f64 {
        *self.spent_usd.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops the run if the budget is used up.
    pub(super) fn check_budget(&self) {
        if let Some(budget) = self.budget_usd.filter(|budget| self.spent_usd() >= *budget) {
            let cause = format!("the budget of ${budget} is used up: ${:.4} is spent", self.spent_usd());
            self.stop(Problem::new(cause).help("raise `budget_usd`, and run the same command to resume"));
        }
    }

    /// No new call starts after this. The first reason given is the one kept.
    pub fn stop(&self, reason: Problem) {
        self.reason.get_or_init(|| reason);
        self.stopping.send_replace(true);
    }

    pub fn stop_reason(&self) -> Option<&Problem> {
        self.reason.get()
    }

    pub async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}

/// Unknown without a price; and without a token count, unless the model is free.
pub fn cost(price: Option<Price>, usage: Option<Usage>) -> Option<f64> {
    let price = price?;
    if price == Price::default() {
        return Some(0.0);
    }
    let usage = usage?;
    let uncached = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
    let parts = [
        (uncached, price.input),
        (usage.cache_read, price.cache_read.unwrap_or(price.input)),
        (usage.cache_write, price.cache_write.unwrap_or(price.input)),
        (usage.output, price.output),
    ];
    Some(parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6)
}
