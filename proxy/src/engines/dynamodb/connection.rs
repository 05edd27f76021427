//! Serves HTTP to one client.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;

use super::exchange::Exchanges;
use super::patience::{Patience, Progress, Watched};
use super::{Door, Worker};
use crate::log;
use crate::server::Client;

/// The most that hyper buffers for a client, which bounds a request's headers. DynamoDB takes 16 KB.
const BUFFER_BYTES: usize = 64 * 1024;

pub async fn serve(Client { stream, upstream }: Client, door: Arc<Door>) {
    let server = &upstream.server;
    let worker = upstream.on_this_thread(|gate| Worker::new(gate, &door));
    let progress = Progress::default();
    let exchanges = Exchanges::new(&upstream, &door, &worker, &progress);
    let mut connection = pin!(
        http1::Builder::new()
            .auto_date_header(false)
            .header_read_timeout(None)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(
                TokioIo::new(Watched(stream, &progress)),
                service_fn(|request| exchanges.answer(request))
            )
    );
    // Polled once, to be woken. After that a flag is enough, and costs no shared lock.
    let mut draining = pin!(server.draining());
    poll_fn(|cx| Poll::Ready(draining.as_mut().poll(cx).is_ready())).await;

    let mut patience = Patience::new(server.limits.message_timeout.0);
    let mut is_closing = false;
    let complaint = poll_fn(|cx| {
        let mut ending = connection.as_mut().poll(cx);
        if ending.is_pending() && !is_closing && server.is_draining() && !progress.is_in_request() {
            is_closing = true;
            connection.as_mut().graceful_shutdown();
            ending = connection.as_mut().poll(cx);
        }
        match ending {
            Poll::Ready(Err(error)) if error.is_parse() => {
                Poll::Ready(Some("sent something other than HTTP/1"))
            }
            Poll::Ready(_) => Poll::Ready(None),
            Poll::Pending if patience.has_run_out(cx, &progress) => {
                Poll::Ready(Some("stalled in the middle of a message"))
            }
            Poll::Pending => Poll::Pending,
        }
    });
    if let Some(complaint) = complaint.await
        && let Some(repeats) = log::sparingly(complaint, 1)
    {
        tracing::warn!(
            upstream = upstream.post.name,
            repeats,
            "closed a connection: the client {complaint}"
        );
    }
}
