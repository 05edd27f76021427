//! One request: read it, judge it, send it on, and meter its reply.

use std::cell::RefCell;
use std::time::{Instant, SystemTime};

use bytes::Bytes;
use http::{Request, Response, request};
use http_body_util::Full;
use hyper::body::Incoming;
use shapegate_dynamodb::wire::{self, MAX_REQUEST_BYTES};
use shapegate_dynamodb::{Forward, Refusal, Service, Session, topology};
use shapegate_policy::usage::ErrorClass;

use super::body::{self, BodyError};
use super::patience::Progress;
use super::{Door, Worker};
use crate::log;
use crate::server::Upstream;

type Reply = Response<Full<Bytes>>;
/// What the gateway answers itself.
type Own = Box<Response<Vec<u8>>>;

/// The requests of one connection, one after another.
pub struct Exchanges<'a> {
    upstream: &'a Upstream,
    door: &'a Door,
    worker: &'a Worker,
    progress: &'a Progress,
    session: RefCell<Session>,
}

/// A request that has gone upstream. If it is dropped unanswered, it is counted as an error.
struct UnderWay<'a> {
    exchanges: &'a Exchanges<'a>,
    start: Instant,
    /// At first a timeout: hyper drops the request when its client stops waiting.
    error: Option<ErrorClass>,
}

impl<'a> Exchanges<'a> {
    pub fn new(
        upstream: &'a Upstream,
        door: &'a Door,
        worker: &'a Worker,
        progress: &'a Progress,
    ) -> Self {
        Self {
            upstream,
            door,
            worker,
            progress,
            session: RefCell::default(),
        }
    }

    /// An error closes the connection.
    pub async fn answer(&self, request: Request<Incoming>) -> Result<Reply, hyper::Error> {
        let (mut head, mut incoming) = request.into_parts();
        let body = body::read(
            &mut incoming,
            MAX_REQUEST_BYTES,
            &self.upstream.server.request_budget,
        )
        .await;
        if matches!(body, Err(BodyError::TooLarge(_))) {
            body::discard(&mut incoming, 2 * MAX_REQUEST_BYTES).await;
        }
        self.progress.request_ended();
        let mut body = match body {
            Ok(body) => body,
            Err(BodyError::Broken(error)) => return Err(error),
            Err(error) => return Ok(full(*self.refuse(Refusal::TooLarge, &error))),
        };

        let start = Instant::now();
        let service = match self.admit(&mut head, &mut body) {
            Ok(service) => service,
            Err(own) => return Ok(full(*own)),
        };
        let mut under_way = UnderWay {
            exchanges: self,
            start,
            error: Some(ErrorClass::Timeout),
        };
        let request = Request::from_parts(head, Full::new(body));
        Ok(
            match self.worker.pool(service).send(self.upstream, request).await {
                Ok((mut head, body)) => {
                    under_way.error = None;
                    let (known, gate) = (&self.door.known, &self.worker.gate);
                    let cut_back = self.session.borrow_mut().reply(
                        known,
                        gate,
                        &mut head,
                        &body,
                        start.elapsed(),
                    );
                    wire::strip_hop_headers(&mut head.headers);
                    Response::from_parts(head, Full::new(cut_back.map_or(body, Bytes::from)))
                }
                Err(lost) => {
                    under_way.error = Some(ErrorClass::Unavailable);
                    full(*self.refuse(Refusal::Unavailable, &lost))
                }
            },
        )
    }

    /// Makes a request ready to send, and says where to. Or gives the gateway's own answer.
    fn admit(&self, head: &mut request::Parts, body: &mut Bytes) -> Result<Service, Own> {
        if let Some(answer) = topology::answer(head) {
            return Err(Box::new(answer));
        }
        let Some(credentials) = &self.door.credentials else {
            let service = self.judge(head, body)?.service;
            wire::prepare_request(head);
            return Ok(service);
        };

        let (verifier, now) = (self.upstream.verifier.load(), SystemTime::now());
        let verifier = verifier
            .as_ref()
            .ok_or_else(|| self.refuse(Refusal::UnknownKey, &"the gateway has no keys"))?;
        let verified = verifier
            .verify(head, body, now)
            .map_err(|error| self.refuse(error.refusal(), &error))?;
        let Forward {
            service,
            body: changed,
        } = self.judge(head, body)?;
        if let Some(changed) = changed {
            *body = changed.into();
        }
        wire::prepare_request(head);
        let signed = verified.sign(
            head,
            self.door.host(service),
            body,
            &credentials.load(),
            now,
        );
        signed
            .map(|()| service)
            .ok_or_else(|| self.refuse(Refusal::Unavailable, &"the request cannot be signed"))
    }

    fn judge(&self, head: &request::Parts, body: &[u8]) -> Result<Forward, Own> {
        let Worker { reader, gate, .. } = self.worker;
        self.session
            .borrow_mut()
            .request(&mut reader.borrow_mut(), gate, head, body)
    }

    /// `reason` is in the gateway's own words, with none of the client's.
    #[cold]
    fn refuse(&self, refusal: Refusal, reason: &dyn std::fmt::Display) -> Own {
        let reason = reason.to_string();
        if let Some(repeats) = log::sparingly(&reason, 1) {
            tracing::warn!(
                upstream = self.upstream.post.name,
                repeats,
                "failed a request: {reason}"
            );
        }
        Box::new(refusal.reply(&format!("shapegate: {reason}.")))
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        if let Some(error) = self.error {
            let Exchanges {
                session, worker, ..
            } = self.exchanges;
            session
                .borrow_mut()
                .fail(&worker.gate, error, self.start.elapsed());
        }
    }
}

fn full(own: Response<Vec<u8>>) -> Reply {
    own.map(Full::from)
}
