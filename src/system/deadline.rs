//! Time limits that do not count the time for which this process was suspended, as by Ctrl-Z.
//!
//! The monotonic clock runs on meanwhile. An ordinary limit would expire on resuming, with the reply already waiting.

use std::pin::pin;
use std::time::Duration;

use tokio::time::error::Elapsed;

/// A limit is counted in this many steps. A suspension of any length uses up one.
const STEPS: u32 = 8;

/// As `tokio::time::timeout`, for a limit that catches a peer which has stopped answering.
pub async fn timeout<Work: IntoFuture>(limit: Duration, work: Work) -> Result<Work::Output, Elapsed> {
    let mut work = pin!(work.into_future());
    for _ in 1..STEPS {
        if let Ok(output) = tokio::time::timeout(limit / STEPS, &mut work).await {
            return Ok(output);
        }
    }
    tokio::time::timeout(limit / STEPS, work).await
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, advance, sleep};

    use super::*;

    const LIMIT: Duration = Duration::from_secs(8);

    #[tokio::test(start_paused = true)]
    async fn only_the_time_that_we_were_running_counts() {
        let began = Instant::now();
        assert!(timeout(LIMIT, std::future::pending::<()>()).await.is_err());
        assert_eq!(began.elapsed().as_secs(), LIMIT.as_secs());

        let suspended = async {
            advance(100 * LIMIT).await;
            sleep(LIMIT / 2).await;
        };
        assert!(timeout(LIMIT, suspended).await.is_ok());
    }
}
