use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// A sustained rate, and how far it may be exceeded after a quiet spell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimit {
    pub per_second: f64,
    pub burst: u32,
}

/// A token bucket. Its level goes below zero while callers wait, which serves them in order.
pub struct TokenBucket {
    limit: RateLimit,
    level: Mutex<Level>,
}

struct Level {
    tokens: f64,
    refilled_at: Instant,
}

impl TokenBucket {
    pub fn new(limit: RateLimit) -> Self {
        Self { limit, level: Mutex::new(Level { tokens: limit.burst.into(), refilled_at: Instant::now() }) }
    }

    /// Waits for a token.
    pub async fn take(&self) {
        let debt = self.with_level(|tokens| {
            *tokens -= 1.0;
            -*tokens
        });
        if debt > 0.0
            && let Ok(wait) = Duration::try_from_secs_f64(debt / self.limit.per_second)
        {
            tokio::time::sleep(wait).await;
        }
    }

    /// Takes a token if `reserve` more would remain.
    pub fn try_take(&self, reserve: u32) -> bool {
        self.with_level(|tokens| {
            let enough = *tokens >= f64::from(reserve) + 1.0;
            if enough {
                *tokens -= 1.0;
            }
            enough
        })
    }

    fn with_level<R>(&self, spend: impl FnOnce(&mut f64) -> R) -> R {
        let Level { tokens, refilled_at } = &mut *self.level.lock();
        let now = Instant::now();
        let refill = (now - *refilled_at).as_secs_f64() * self.limit.per_second;
        *tokens = (*tokens + refill).min(self.limit.burst.into());
        *refilled_at = now;
        spend(tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_free_and_the_rest_is_paced() {
        let bucket = TokenBucket::new(RateLimit { per_second: 10.0, burst: 5 });
        let start = Instant::now();
        futures::future::join_all((0..5).map(|_| bucket.take())).await;
        assert_eq!(start.elapsed(), Duration::ZERO);
        futures::future::join_all((0..20).map(|_| bucket.take())).await;
        assert_eq!(start.elapsed(), Duration::from_secs(2));
    }

    #[tokio::test(start_paused = true)]
    async fn the_reserve_is_left_for_others() {
        let bucket = TokenBucket::new(RateLimit { per_second: 1.0, burst: 4 });
        assert_eq!((0..9).filter(|_| bucket.try_take(3)).count(), 1);
        assert_eq!((0..9).filter(|_| bucket.try_take(0)).count(), 3);
    }
}
