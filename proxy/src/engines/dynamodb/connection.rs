//! Serves HTTP to one client.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;

use super::exchange::Exchanges;
use super::patience::{Patience, Progress, Watched};
use super::{Door, Worker};
use crate::log;
use crate::server::{Client, Server};

/// The most that hyper buffers for a client, which bounds a request's headers. DynamoDB takes 16 KB.
const BUFFER_BYTES: usize = 64 * 1024;
/// hyper holds at least 16 KiB for a connection. Past this many on a thread, idle ones give it back.
const MOST_AWAKE: usize = 64;

/// Why hyper has let go of a connection.
enum Pause<'a> {
    Idle(Watched<'a>),
    Closed,
    /// What the client did.
    Complaint(&'static str),
}

pub async fn serve(Client { stream, upstream }: Client, door: Arc<Door>) {
    let server = &upstream.server;
    let worker = upstream.on_this_thread(|gate| Worker::new(gate, &door, &server.control));
    let progress = Progress::default();
    let exchanges = Exchanges::new(&upstream, &door, &worker, &progress);
    // Polled once, to be woken. After that a flag is enough, and costs no shared lock.
    let mut draining = pin!(server.draining());
    poll_fn(|cx| Poll::Ready(draining.as_mut().poll(cx).is_ready())).await;

    let mut client = Watched::new(stream, &progress);
    let mut patience = Patience::new(&server.limits);
    let complaint = loop {
        let awake = Rc::clone(&worker.awake);
        // Boxed, so that an idle connection does not carry the room for it.
        match Box::pin(converse(client, &exchanges, &mut patience, server, awake)).await {
            Pause::Idle(idle) => client = idle,
            Pause::Closed => return,
            Pause::Complaint(complaint) => break complaint,
        }
        let next_request = poll_fn(|cx| match client.poll_peek(cx) {
            Poll::Pending if server.is_draining() => Poll::Ready(false),
            peeked => peeked,
        });
        if !next_request.await {
            return;
        }
    };
    if let Some(repeats) = log::sparingly(complaint, 1) {
        tracing::warn!(
            upstream = upstream.post.name,
            repeats,
            "closed a connection: the client {complaint}"
        );
    }
}

/// Answers requests until the connection ends, or is idle among many.
async fn converse<'a>(
    client: Watched<'a>,
    exchanges: &Exchanges<'_>,
    patience: &mut Patience,
    server: &Server,
    awake: Rc<()>,
) -> Pause<'a> {
    let progress = client.progress;
    let service = service_fn(|request| {
        progress.exchange_began();
        async move {
            let reply = exchanges.answer(request).await;
            progress.exchange_ended();
            reply
        }
    });
    let mut connection = http1::Builder::new()
        .auto_date_header(false)
        .header_read_timeout(None)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(client), service);

    let mut is_closing = false;
    let ending = poll_fn(|cx| {
        let mut connection = Pin::new(&mut connection);
        let mut ending = connection.as_mut().poll(cx);
        if ending.is_pending() && !is_closing && server.is_draining() && !progress.is_in_request() {
            is_closing = true;
            connection.as_mut().graceful_shutdown();
            ending = connection.poll(cx);
        }
        Poll::Ready(match ending {
            Poll::Ready(Err(error)) if error.is_parse() => {
                Some(Pause::Complaint("sent something other than HTTP/1"))
            }
            Poll::Ready(_) => Some(Pause::Closed),
            Poll::Pending if patience.has_run_out(cx, progress) => {
                Some(Pause::Complaint("stalled in the middle of a message"))
            }
            Poll::Pending
                if Rc::strong_count(&awake) > MOST_AWAKE && progress.is_idle() && !is_closing =>
            {
                None
            }
            Poll::Pending => return Poll::Pending,
        })
    });
    ending.await.unwrap_or_else(|| {
        let parts = connection.into_parts();
        let mut client = parts.io.into_inner();
        client.unread(&parts.read_buf);
        Pause::Idle(client)
    })
}
