//! Puts a rubric and evidence to a model, and reads the form that it fills in.

use std::sync::Arc;

use serde_json::{Value, json};

use super::evidence::{Evidence, FENCE_RULE};
use super::{Entry, Graded, reply};
use crate::artifact::{Finish, Message, Settings};
use crate::error::Problem;
use crate::provider::{Form, Halt, Model, Request, Trace};

const MAX_TOKENS: u32 = 1024;

pub(super) struct Grader {
    model: Arc<Model>,
    settings: Settings,
}

impl Grader {
    pub fn of(entry: &Entry) -> Result<Self, Problem> {
        let missing = || {
            Problem::new(format!("a judge of kind `{}` needs a `model`", entry.judge.kind)).help("name one of `models`")
        };
        let model = entry.judge.model.as_ref().and_then(|name| entry.models.get(name)).ok_or_else(missing)?.clone();
        let usual = model.settings(entry.config.judge_temperature, MAX_TOKENS);
        let settings = Settings {
            temperature: entry.judge.temperature.or(usual.temperature),
            max_tokens: entry.judge.max_tokens.or(usual.max_tokens),
            ..usual
        };
        Ok(Self { model, settings })
    }

    /// For `run.json`. The prompts stand whole in every row, so their hash is enough here.
    pub fn settings(&self, prompts: &[&str]) -> Value {
        let prompts = crate::hash::of_json(&(prompts, FENCE_RULE));
        json!({"temperature": self.settings.temperature, "max_tokens": self.settings.max_tokens, "rubric_sha256": prompts})
    }

    pub async fn ask(&self, rubric: &str, form: Form, evidence: &Evidence, trace: &mut Trace) -> Result<Graded, Halt> {
        let system = Message::system(format!("{rubric}\n\n{FENCE_RULE}\n\n{}", form.instructions()));
        let messages = vec![system, Message::user(evidence.fenced())];
        let request = Request { messages, form: Some(form.clone()), settings: self.settings, ..Request::default() };
        let answer = self.model.call("judge", request, trace).await?;
        if answer.finish == Finish::Length {
            return Err(Halt::Error("unreadable: the judge's reply was cut off; raise its `max_tokens`".to_owned()));
        }
        reply::read(&answer.message.content, &form, &evidence.texts())
            .map_err(|why| Halt::Error(format!("unreadable: {why}")))
    }
}
