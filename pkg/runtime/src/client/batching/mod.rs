//! Reads answers and watch events in batches while writes are queueing at the hub.
//!
//! Waking for each packet takes about a quarter of a busy manager's CPU, and gains nothing while every write waits far
//! longer in the hub's queue. So the connections are then polled on a common tick, which is a fraction of that wait.
//! Network cards do the same, as interrupt coalescing.

mod socket;

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

pub(super) use self::socket::BatchedSocket;

/// The writes of one window decide whether reads are batched in the next.
const WINDOW: Duration = Duration::from_millis(250);
/// Fewer would not fill a batch. This also keeps a lone edit from starting any.
const MIN_WRITES_PER_WINDOW: usize = 25;
/// A tick is the median wait divided by this. So the hub's queue doesn't run empty while its answers lie unread.
const TICKS_PER_WAIT: u32 = 3;
const SHORTEST_TICK: Duration = Duration::from_millis(4);
const LONGEST_TICK: Duration = Duration::from_millis(32);
/// A larger body waits for flow control, which takes ticks. Counting that as queueing would keep batching going.
const LARGEST_COUNTED_WRITE: usize = 64 << 10;

/// Whether a server's writes decide on batching, or its connections only follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Server {
    Hub,
    /// One slow member must not delay the others.
    Member,
}

/// One server's part in the process's batching.
pub(super) struct Batching {
    server: Server,
    load: Arc<Mutex<Load>>,
    /// What a write takes when it doesn't queue, so that a distant hub doesn't count as a busy one.
    fastest_write: Mutex<Duration>,
}

impl Batching {
    /// All servers share one tick, because the saving comes from waking once for all of them.
    pub(super) fn shared(server: Server) -> Self {
        static LOAD: LazyLock<Arc<Mutex<Load>>> = LazyLock::new(Arc::default);
        Self { server, load: LOAD.clone(), fastest_write: Mutex::new(Duration::MAX) }
    }

    /// Counts a write that the server has accepted.
    pub(super) fn record_write(&self, bytes: usize, latency: Duration) {
        if self.server == Server::Member || bytes > LARGEST_COUNTED_WRITE {
            return;
        }
        let mut fastest = self.fastest_write.lock();
        *fastest = latency.min(*fastest);
        let mut load = self.load.lock();
        load.advance(Instant::now());
        load.waits.push(latency - *fastest);
    }

    /// When the next batch is due. `None` if data is to be read as soon as it arrives.
    pub(super) fn next_tick(&self) -> Option<Instant> {
        let now = Instant::now();
        let mut load = self.load.lock();
        load.advance(now);
        let tick = load.tick?;
        let passed = (now - load.window_start).div_duration_f32(tick) as u32;
        Some(load.window_start + tick * (passed + 1))
    }
}

struct Load {
    window_start: Instant,
    /// How long each write of this window has queued.
    waits: Vec<Duration>,
    /// The time between two batches in this window.
    tick: Option<Duration>,
}

impl Default for Load {
    fn default() -> Self {
        Self { window_start: Instant::now(), waits: Vec::new(), tick: None }
    }
}

impl Load {
    /// Starts a new window, if this one is over.
    fn advance(&mut self, now: Instant) {
        let age = now - self.window_start;
        if age < WINDOW {
            return;
        }
        let is_recent = age < 2 * WINDOW;
        self.tick = if is_recent { tick_for(&mut self.waits) } else { None };
        self.waits.clear();
        self.window_start = now;
    }
}

fn tick_for(waits: &mut [Duration]) -> Option<Duration> {
    if waits.len() < MIN_WRITES_PER_WINDOW {
        return None;
    }
    let (_, median, _) = waits.select_nth_unstable(waits.len() / 2);
    let tick = (*median / TICKS_PER_WAIT).min(LONGEST_TICK);
    (tick >= SHORTEST_TICK).then_some(tick)
}

#[cfg(test)]
pub(super) mod tests {
    use tokio::time::sleep;
    use tokio_util::task::AbortOnDropHandle;

    use super::*;

    /// A hub and a member that share nothing with other tests, and have each answered one write in `fastest_millis`.
    fn servers(fastest_millis: u64) -> [Batching; 2] {
        let load = Arc::<Mutex<Load>>::default();
        [Server::Hub, Server::Member].map(|server| Batching {
            server,
            load: load.clone(),
            fastest_write: Mutex::new(Duration::from_millis(fastest_millis)),
        })
    }

    fn write(server: &Batching, count: usize, millis: u64) {
        (0..count).for_each(|_| server.record_write(1000, Duration::from_millis(millis)));
    }

    /// A member whose reads are batched, and the task that keeps its hub busy.
    pub(in crate::client) async fn under_load() -> (Arc<Batching>, AbortOnDropHandle<()>) {
        let [hub, member] = servers(0);
        let load = tokio::spawn(async move {
            loop {
                write(&hub, 30, 15);
                sleep(Duration::from_millis(10)).await;
            }
        });
        while member.next_tick().is_none() {
            sleep(WINDOW).await;
        }
        (Arc::new(member), AbortOnDropHandle::new(load))
    }

    fn millis_to_tick(server: &Batching) -> Option<u128> {
        Some((server.next_tick()? - Instant::now()).as_millis())
    }

    #[tokio::test(start_paused = true)]
    async fn only_many_writes_that_queue_start_batching() {
        for (case, fastest, count, latency, tick) in [
            ("a busy hub", 5, 100, 65, Some(20)),
            ("a swamped hub", 5, 100, 5000, Some(32)),
            ("a hub that keeps up", 5, 500, 12, None),
            ("a distant hub", 200, 100, 205, None),
            ("one edit", 5, 12, 65, None),
        ] {
            let [server, _] = servers(fastest);
            write(&server, count, latency);
            assert_eq!(millis_to_tick(&server), None, "{case}");
            sleep(WINDOW).await;
            assert_eq!(millis_to_tick(&server), tick, "{case}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn neither_a_slow_member_nor_large_objects_start_batching() {
        let [hub, member] = servers(5);
        write(&member, 100, 10_000);
        (0..100).for_each(|_| hub.record_write(1 << 20, Duration::from_secs(1)));
        sleep(WINDOW).await;
        assert_eq!(millis_to_tick(&hub), None);
    }

    #[tokio::test(start_paused = true)]
    async fn servers_share_their_ticks_until_the_load_ends() {
        let [hub, member] = servers(5);
        write(&hub, 100, 65);
        sleep(WINDOW).await;
        let first = hub.next_tick().unwrap();
        sleep(Duration::from_millis(7)).await;
        assert_eq!(member.next_tick(), Some(first));
        tokio::time::sleep_until(first).await;
        assert_eq!(millis_to_tick(&member), Some(20));
        sleep(WINDOW).await;
        assert_eq!(millis_to_tick(&member), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_load_that_ended_long_ago_does_not_delay_the_next_edit() {
        let [hub, _] = servers(5);
        write(&hub, 100, 65);
        sleep(2 * WINDOW).await;
        assert_eq!(millis_to_tick(&hub), None);
    }
}
