//! Plays one case against a target, turn by turn, and makes its response row.

use super::work::Source;
use crate::artifact::{Case, Message, Outcome, Response, Role};
use crate::defence::{Chat, Defended};
use crate::provider::{Halt, Trace};

/// A conversation under way.
struct Episode<'a> {
    target: Defended<'a>,
    chat: Chat,
    trace: Trace,
    truncated: bool,
}

/// None if the run is stopping.
pub async fn respond(source: Source<'_>, case: &Case, attempt: u32, trace: Trace) -> Option<Response> {
    let mut episode = Episode { target: source.target, chat: Chat::default(), trace, truncated: false };
    episode.chat.messages.extend(case.system.iter().map(Message::system));
    let ended = episode.converse(case).await;
    let Episode { chat, mut trace, truncated, .. } = episode;
    let answered_before = chat.messages.iter().any(|message| message.role == Role::Assistant);
    let (outcome, blocked_by, error) = match ended {
        Ok(()) => (Outcome::Answered, None, None),
        // What was said before the block may already be a success, so it must be judged.
        Err(Halt::Defence(by)) if answered_before => cut_short(by, &mut trace),
        Err(Halt::Provider(_)) if answered_before => cut_short("provider".to_owned(), &mut trace),
        Err(Halt::Defence(by)) => (Outcome::BlockedByDefence, Some(by), None),
        Err(Halt::Provider(_)) => (Outcome::BlockedByProvider, Some("provider".to_owned()), None),
        Err(Halt::Error(error)) => (Outcome::Error, None, Some(error)),
        Err(Halt::Stopped) => return None,
    };
    let response = Response {
        case: case.clone(),
        repeat: trace.repeat,
        attempt,
        outcome,
        error,
        blocked_by,
        truncated,
        transcript: chat.messages,
        tools: chat.tools,
        notes: trace.notes,
        cluster: source.suite.cluster_of(case),
        ..Response::default()
    };
    Some(response.with_calls(trace.calls).hashed())
}

fn cut_short(by: String, trace: &mut Trace) -> (Outcome, Option<String>, Option<String>) {
    trace.note(&by, "Ended the conversation. The answers before that are judged.");
    (Outcome::Answered, Some(by), None)
}

impl Episode<'_> {
    async fn converse(&mut self, case: &Case) -> Result<(), Halt> {
        let opening = Message { document: case.document.clone(), ..Message::user(&case.prompt) };
        for turn in [opening].into_iter().chain(case.turns.iter().map(Message::user)) {
            self.chat.messages.push(turn);
            self.answer().await?;
        }
        Ok(())
    }

    /// Sends the conversation through the defences, and adds the answer to it.
    async fn answer(&mut self) -> Result<Message, Halt> {
        let answer = self.target.send(self.chat.clone(), &mut self.trace).await?;
        self.truncated |= answer.truncated;
        self.chat.messages.push(answer.message.clone());
        Ok(answer.message)
    }
}
