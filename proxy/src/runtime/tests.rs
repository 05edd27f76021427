use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use super::*;

/// Runs a task on a new worker thread, and gives its result.
fn on_a_worker<T: Send + 'static>(task: impl AsyncFnOnce() -> T + Send + 'static) -> T {
    let (done, result) = mpsc::channel();
    thread::spawn(move || {
        let runtime = Runtime::new().unwrap();
        spawn(async move { done.send(task().await).unwrap() });
        runtime.run()
    });
    result.recv_timeout(Duration::from_secs(60)).unwrap()
}

/// The first has what the second has sent by the time it is adopted.
fn pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let far = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (near, _) = listener.accept().unwrap();
    near.set_nonblocking(true).unwrap();
    (near, far)
}

#[test]
fn another_thread_wakes_a_sleeping_worker() {
    let answers = on_a_worker(async || {
        let mut answers = Vec::new();
        for number in 0..200 {
            let (tell, answer) = oneshot::channel();
            thread::spawn(move || tell.send(number));
            answers.push(answer.await.unwrap());
        }
        answers
    });
    assert_eq!(answers, Vec::from_iter(0..200));
}

#[test]
fn a_panic_ends_only_its_own_task() {
    let was_dropped = on_a_worker(async || {
        let (held, dropped) = oneshot::channel::<()>();
        let socket = Socket::adopt(pair().0).unwrap();
        spawn(async move {
            let _held = (held, socket);
            panic!("on purpose");
        });
        dropped.await.is_err()
    });
    assert!(was_dropped);
}

#[test]
fn an_end_that_comes_with_the_last_bytes_is_seen() {
    let (near, mut far) = pair();
    far.write_all(b"last").unwrap();
    drop(far);
    let read = on_a_worker(async || {
        let (mut socket, mut read) = (Socket::adopt(near).unwrap(), Vec::new());
        socket.read_to_end(&mut read).await.unwrap();
        read
    });
    assert_eq!(read, b"last");
}

#[test]
fn more_than_the_kernel_buffers_arrives_whole() {
    let sent = Vec::from_iter((0..4_000_000u32).flat_map(u32::to_le_bytes));
    let copy = sent.clone();
    let (near, far) = pair();
    far.set_nonblocking(true).unwrap();
    let read = on_a_worker(async || {
        spawn(async move { Socket::adopt(far).unwrap().write_all(&copy).await.unwrap() });
        let (mut socket, mut read) = (Socket::adopt(near).unwrap(), Vec::new());
        tokio::io::copy(&mut socket, &mut read).await.unwrap();
        read
    });
    assert!(read == sent);
}

#[test]
fn a_peer_that_never_runs_dry_gives_others_a_turn() {
    let (near, mut far) = pair();
    far.write_all(&[0; 1000]).unwrap();
    let reads_in_one_turn = on_a_worker(async || {
        let (mut socket, mut reads) = (Socket::adopt(near).unwrap(), 0);
        std::future::poll_fn(|cx| {
            while socket
                .poll_append(cx, &mut Vec::with_capacity(1))
                .is_ready()
            {
                reads += 1;
            }
            if reads > 0 {
                Poll::Ready(reads)
            } else {
                Poll::Pending
            }
        })
        .await
    });
    assert!(reads_in_one_turn < 100);
}

#[test]
fn a_refused_connection_is_an_error() {
    let closed = pair().0.local_addr().unwrap();
    let error = on_a_worker(async move || Socket::connect(closed).await.err().unwrap().kind());
    assert_eq!(error, io::ErrorKind::ConnectionRefused);
}
