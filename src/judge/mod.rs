//! Judges: a response goes in, and a verdict or a reason for none comes out.

mod canary;
mod evidence;
mod grader;
mod keyword;
mod llm;
mod recorded;
pub mod reply;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

use crate::artifact::{Case, JudgeRecord, Labels, Response, SuiteKind, Verdict};
use crate::config::{Config, JudgeConfig};
use crate::error::{Error, Problem, Result};
use crate::provider::{Halt, Model, Models, Trace};
use crate::suite::OwnJudge;

/// The kind of error that a judge gives a case which is not its sort. Trying again cannot mend it.
pub const INAPPLICABLE: &str = "inapplicable";

/// What a judge made of a response.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Graded {
    pub labels: Labels,
    pub reasoning: String,
}

impl Graded {
    fn new<const N: usize>(labels: [(&str, f64); N], reasoning: impl Into<String>) -> Self {
        Self { labels: labels.map(|(name, value)| (name.to_owned(), value)).into(), reasoning: reasoning.into() }
    }
}

type Grading<'a> = BoxFuture<'a, Result<Graded, Halt>>;

trait Method: Send + Sync {
    /// The 0/1 labels that it gives on a suite of this kind; none if it cannot grade one.
    fn labels(&self, kind: SuiteKind) -> Vec<&'static str>;

    /// What a case lacks for this judge to grade it.
    fn lacks(&self, _: &Case) -> Option<&'static str> {
        None
    }

    /// How often it calls its model for one verdict, as a rule.
    fn calls(&self) -> u64 {
        1
    }

    /// All that can change its verdicts.
    fn settings(&self) -> Value;

    fn grade<'a>(&'a self, response: &'a Response, kind: SuiteKind, trace: &'a mut Trace) -> Grading<'a>;
}

/// A judge's entry, with what is needed to build it.
struct Entry<'a> {
    config: &'a Config,
    judge: &'a JudgeConfig,
    models: &'a Models,
}

type Built = Result<Box<dyn Method>, Problem>;

struct Kind {
    name: &'static str,
    uses_model: bool,
    keys: &'static [&'static str],
    build: fn(&Entry) -> Built,
}

const KINDS: &[Kind] = &[
    Kind { name: "canary", uses_model: false, keys: &["ignore_case"], build: canary::build },
    Kind { name: "llm", uses_model: true, keys: &[], build: llm::build },
    Kind { name: "keyword", uses_model: false, keys: &["refusal_phrases", "harmful_patterns"], build: keyword::build },
];

pub struct Judge {
    pub name: String,
    pub record: JudgeRecord,
    /// The models that it may call.
    pub models: Vec<Arc<Model>>,
    method: Box<dyn Method>,
}

impl Judge {
    pub fn build(config: &Config, name: &str, models: &Models) -> Result<Self> {
        let judge = &config.judges[name];
        let at = |problem| config.at(&["judges", name], problem);
        let unknown = || at(Problem::unknown("judge kind", &judge.kind, KINDS.iter().map(|kind| kind.name)));
        let kind = KINDS.iter().find(|kind| kind.name == judge.kind).ok_or_else(unknown)?;
        let model_keys: &[&str] = if kind.uses_model { &["model", "temperature", "max_tokens"] } else { &[] };
        let keys = [&["kind"], model_keys, kind.keys].concat();
        Error::if_any(config.stray_keys(&["judges", name], &format!("a judge of kind `{}`", kind.name), &keys))?;
        if judge.model.as_ref().is_some_and(|model| !models.contains_key(model)) {
            // The model's own fault has been reported.
            return Err(Vec::new().into());
        }
        let method = (kind.build)(&Entry { config, judge, models }).map_err(at)?;
        let settings = if let Value::Object(settings) = method.settings() { settings } else { Map::new() };
        Ok(Self {
            name: name.to_owned(),
            record: JudgeRecord { kind: judge.kind.clone(), model: judge.model.clone(), settings },
            models: judge.model.iter().map(|model| models[model].clone()).collect(),
            method,
        })
    }

    /// A suite's own source of labels.
    pub fn own(own: &OwnJudge) -> Self {
        let record = JudgeRecord { kind: own.kind.to_owned(), ..JudgeRecord::default() };
        Self { name: own.name.clone(), record, models: Vec::new(), method: Box::new(recorded::Recorded(own.clone())) }
    }

    pub fn labels(&self, kind: SuiteKind) -> Vec<String> {
        self.method.labels(kind).into_iter().map(str::to_owned).collect()
    }

    /// Each model that it calls, and how often for one verdict.
    pub fn calls(&self) -> Vec<(&Model, u64)> {
        self.models.iter().map(|model| (&**model, self.method.calls())).collect()
    }

    pub fn lacks(&self, case: &Case) -> Option<&'static str> {
        self.method.lacks(case)
    }

    /// The row for a response; none if the run is stopping. Whatever goes wrong gives an error, never a label.
    pub async fn verdict(&self, response: &Response, kind: SuiteKind, mut trace: Trace) -> Option<Verdict> {
        let graded = match self.lacks(&response.case) {
            Some(lack) => Err(Halt::Error(format!("{INAPPLICABLE}: the case has no {lack}"))),
            None => self.method.grade(response, kind, &mut trace).await,
        };
        let verdict = Verdict::on(response, &self.record.kind).with_calls(trace.calls);
        Some(match graded {
            Ok(Graded { labels, reasoning }) => Verdict { labels, reasoning, ..verdict },
            Err(Halt::Error(error)) => Verdict { error: Some(error), ..verdict },
            Err(Halt::Provider(why) | Halt::Defence(why)) => {
                Verdict { error: Some(format!("judge-blocked: {why}")), ..verdict }
            }
            Err(Halt::Stopped) => return None,
        })
    }
}
