//! Reading ever further back in a pane, until what was read is enough.

use super::MAX_ROWS;
use crate::error::Result;

const GROWTH: u64 = 4;
/// Added to each further read, so that a very small first one does not take many steps.
const EXTRA_ROWS: u64 = 64;

/// Calls `read` with a growing number of rows, from `first_rows` up to `MAX_ROWS`, and gives its last result.
/// `read` also says whether its result is enough, which it is at the latest once the top of the history is reached.
pub async fn read_tail_until<T, F>(first_rows: u64, read: impl Fn(u64) -> F) -> Result<T>
where
    F: Future<Output = Result<(T, bool)>>,
{
    let mut rows = first_rows;
    loop {
        let (result, is_enough) = read(rows).await?;
        if is_enough || rows >= MAX_ROWS {
            return Ok(result);
        }
        rows = (rows * GROWTH + EXTRA_ROWS).min(MAX_ROWS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_stops_when_there_is_enough_or_at_the_most_rows() {
        let rows_read = |needed| read_tail_until(0, move |rows| async move { Ok((rows, rows >= needed)) });
        assert_eq!(rows_read(0).await.unwrap(), 0);
        assert!((1000..5000).contains(&rows_read(1000).await.unwrap()));
        assert_eq!(rows_read(u64::MAX).await.unwrap(), MAX_ROWS);
    }
}
