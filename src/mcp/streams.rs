//! stdin and stdout as asynchronous streams.
//!
//! tokio's own hand every read and write to another thread, which costs more than most calls do, and
//! a blocked read holds up the exit. Clients use pipes or sockets, which can be polled directly.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream as BlockingStream;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub fn stdin() -> io::Result<Input> {
    let file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    if file.metadata()?.file_type().is_fifo() {
        return Ok(Box::new(pipe::Receiver::from_file(file)?));
    }
    if file.metadata()?.file_type().is_socket() {
        return Ok(Box::new(polled(OwnedFd::from(file).into())?));
    }
    // A terminal or file cannot be polled, so a thread, which the process does not wait for, relays it.
    let (ours, theirs) = BlockingStream::pair()?;
    std::thread::spawn(move || io::copy(&mut &file, &mut &theirs));
    Ok(Box::new(polled(ours)?))
}

pub fn stdout() -> io::Result<Output> {
    let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    if file.metadata()?.file_type().is_fifo() {
        // A large result then goes out in one write. Failing that, it takes several.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
        return Ok(Box::new(pipe::Sender::from_file(file)?));
    }
    if file.metadata()?.file_type().is_socket() {
        return Ok(Box::new(polled(OwnedFd::from(file).into())?));
    }
    Ok(Box::new(Direct(file)))
}

fn polled(socket: BlockingStream) -> io::Result<UnixStream> {
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

/// A terminal or file takes what is written without waiting for a reader.
struct Direct(File);

impl AsyncWrite for Direct {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(io::Write::write(&mut &self.0, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
