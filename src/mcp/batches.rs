//! JSON-RPC batches, which MCP 2025-03-26 requires. rmcp takes their requests one by one, and here the answers are
//! put together again.

use serde_json::Value;

/// The batches that are not yet fully answered.
#[derive(Default)]
pub struct Batches(Vec<Batch>);

struct Batch {
    awaited: Vec<Value>,
    answers: Vec<Vec<u8>>,
}

impl Batches {
    /// `refusals` answer the members that could not be read. Gives the whole answer, if there is nothing to await.
    pub fn open(&mut self, awaited: Vec<Value>, refusals: Vec<Vec<u8>>) -> Option<Vec<u8>> {
        self.0.push(Batch { awaited, answers: refusals });
        self.take_finished()
    }

    /// Notes the answer to a request, or with `None` that it was cancelled. Gives what is to be written now.
    pub fn settle(&mut self, id: &Value, answer: Option<Vec<u8>>) -> Option<Vec<u8>> {
        let Some(batch) = self.0.iter_mut().find(|batch| batch.awaited.contains(id)) else { return answer };
        batch.awaited.retain(|awaited| awaited != id);
        batch.answers.extend(answer);
        self.take_finished()
    }

    fn take_finished(&mut self) -> Option<Vec<u8>> {
        let answers = self.0.extract_if(.., |batch| batch.awaited.is_empty()).next()?.answers;
        (!answers.is_empty()).then(|| [b"[", &answers.join(&b',')[..], b"]"].concat())
    }
}
