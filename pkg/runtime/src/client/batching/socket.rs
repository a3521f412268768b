//! A TCP connection that leaves tokio's reactor while reads are batched, so that arriving data wakes no thread.

use std::{
    io::{self, IoSlice, Read, Write},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use hyper_util::client::legacy::connect::{Connected, Connection};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Instant, Sleep, sleep_until},
};

use super::Batching;

/// A connection that has had no data for this many ticks goes back to the reactor, where being idle costs nothing.
const IDLE_TICKS: u32 = 4;

/// Its reads and writes must come from one task, as they do in hyper.
pub(in crate::client) struct BatchedSocket {
    /// `None` if a change of mode has failed, which closes the connection.
    mode: Option<Mode>,
    /// `None` for a connection whose reads are never batched.
    batching: Option<Arc<Batching>>,
}

enum Mode {
    /// The reactor wakes the reader when data arrives.
    Registered(TcpStream),
    /// A timer does.
    Polled { stream: std::net::TcpStream, tick: Pin<Box<Sleep>>, empty_ticks: u32 },
}

impl BatchedSocket {
    pub(in crate::client) fn new(stream: TcpStream, batching: Option<Arc<Batching>>) -> Self {
        Self { mode: Some(Mode::Registered(stream)), batching }
    }

    /// The first poll is due within a millisecond, since more data may be waiting.
    fn start_polling(&mut self, context: &Context) -> io::Result<()> {
        if let Some(Mode::Registered(stream)) = self.mode.take_if(|mode| matches!(mode, Mode::Registered(_))) {
            let tick = Box::pin(sleep_until(Instant::now()));
            self.mode = Some(Mode::Polled { stream: stream.into_std()?, tick, empty_ticks: 0 });
        }
        // A write that is pending has just lost its waker.
        context.waker().wake_by_ref();
        Ok(())
    }

    fn register(&mut self, context: &Context) -> io::Result<()> {
        if let Some(Mode::Polled { stream, .. }) = self.mode.take_if(|mode| matches!(mode, Mode::Polled { .. })) {
            self.mode = Some(Mode::Registered(TcpStream::from_std(stream)?));
        }
        // A read that is pending has just lost its timer.
        context.waker().wake_by_ref();
        Ok(())
    }
}

impl AsyncRead for BatchedSocket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        loop {
            let next_tick = || this.batching.as_ref()?.next_tick();
            match this.mode.as_mut().ok_or(io::ErrorKind::NotConnected)? {
                Mode::Registered(stream) => {
                    ready!(Pin::new(stream).poll_read(context, buffer))?;
                    if next_tick().is_some() {
                        this.start_polling(context)?;
                    }
                    return Poll::Ready(Ok(()));
                }
                Mode::Polled { stream, tick, empty_ticks } => {
                    ready!(tick.as_mut().poll(context));
                    match stream.read(buffer.initialize_unfilled()) {
                        Ok(length) => {
                            buffer.advance(length);
                            *empty_ticks = 0;
                            return Poll::Ready(Ok(()));
                        }
                        Err(error) if error.kind() == io::ErrorKind::WouldBlock => *empty_ticks += 1,
                        Err(error) => return Poll::Ready(Err(error)),
                    }
                    match next_tick() {
                        Some(due) if *empty_ticks <= IDLE_TICKS => tick.as_mut().reset(due),
                        _ => this.register(context)?,
                    }
                }
            }
        }
    }
}

impl AsyncWrite for BatchedSocket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(self: Pin<&mut Self>, context: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        loop {
            match this.mode.as_mut().ok_or(io::ErrorKind::NotConnected)? {
                Mode::Registered(stream) => return Pin::new(stream).poll_write_vectored(context, slices),
                Mode::Polled { stream, .. } => match stream.write_vectored(slices) {
                    // Only the reactor can tell when there is room again.
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => this.register(context)?,
                    outcome => return Poll::Ready(outcome),
                },
            }
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        match self.get_mut().mode.as_mut().ok_or(io::ErrorKind::NotConnected)? {
            Mode::Registered(stream) => Pin::new(stream).poll_shutdown(context),
            Mode::Polled { stream, .. } => Poll::Ready(stream.shutdown(std::net::Shutdown::Write)),
        }
    }
}

impl Connection for BatchedSocket {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

#[cfg(test)]
mod tests {
    use std::{future::poll_fn, net::Ipv4Addr, time::Duration};

    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
        time::{sleep, timeout},
    };
    use tokio_util::task::AbortOnDropHandle;

    use super::{super::tests::under_load, *};

    /// A socket that is being polled, its peer, and the task that keeps up the load.
    async fn polled_socket() -> (BatchedSocket, TcpStream, AbortOnDropHandle<()>) {
        let (batching, load) = under_load().await;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let mut socket = BatchedSocket::new(stream, Some(batching));
        let (mut peer, _) = listener.accept().await.unwrap();
        patiently(async {
            while !is_polled(&socket) {
                peer.write_u8(7).await.unwrap();
                assert_eq!(socket.read_u8().await.unwrap(), 7);
                sleep(Duration::from_millis(10)).await;
            }
        })
        .await;
        (socket, peer, load)
    }

    fn is_polled(socket: &BatchedSocket) -> bool {
        matches!(socket.mode, Some(Mode::Polled { .. }))
    }

    async fn patiently<T>(work: impl Future<Output = T>) -> T {
        timeout(Duration::from_secs(120), work).await.expect("a wake-up was lost")
    }

    #[tokio::test]
    async fn more_than_the_kernel_buffers_passes_both_ways_while_the_mode_changes() {
        let (socket, peer, _load) = polled_socket().await;
        let _echo = AbortOnDropHandle::new(tokio::spawn(async move {
            let (mut from, mut to) = peer.into_split();
            tokio::io::copy(&mut from, &mut to).await
        }));
        let sent: Vec<u8> = (0..4_000_000_u32).flat_map(u32::to_le_bytes).collect();
        let mut received = Vec::new();
        let (mut reader, mut writer) = tokio::io::split(socket);
        let sending = async {
            writer.write_all(&sent).await?;
            writer.shutdown().await
        };
        patiently(async { tokio::try_join!(sending, reader.read_to_end(&mut received)) }).await.unwrap();
        assert!(received == sent, "{} of {} bytes came back", received.len(), sent.len());
    }

    #[tokio::test]
    async fn a_silent_connection_stops_being_polled_and_still_gets_its_next_data() {
        let (mut socket, mut peer, _load) = polled_socket().await;
        patiently(poll_fn(|context| {
            assert!(Pin::new(&mut socket).poll_read(context, &mut ReadBuf::new(&mut [0])).is_pending());
            if is_polled(&socket) { Poll::Pending } else { Poll::Ready(()) }
        }))
        .await;
        peer.write_u8(9).await.unwrap();
        assert_eq!(patiently(socket.read_u8()).await.unwrap(), 9);
    }

    #[tokio::test]
    async fn a_polled_connection_sees_its_peer_close() {
        let (mut socket, peer, _load) = polled_socket().await;
        drop(peer);
        assert_eq!(patiently(socket.read(&mut [0])).await.unwrap(), 0);
    }
}
