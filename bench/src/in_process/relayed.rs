//! Stands in for the relay, around any session.

use std::time::Instant;

use anyhow::{Result, ensure};
use shapegate_protocol::{Lane, Lanes, Session};

use super::Pass;
use crate::workload::Script;

/// `server` is asked while the connection warms up. After that, its replies are played back.
pub fn connect(
    mut session: impl Session + 'static,
    mut server: impl FnMut(&[u8]) -> Vec<u8>,
    script: Script,
) -> Result<Pass> {
    // The clock stands still, so no probe's answer goes stale.
    let (mut lanes, now) = (Lanes::default(), Instant::now());
    let mut replies = Vec::new();
    for request in script.opening.iter().chain(&script.requests) {
        lanes.requests.input().extend_from_slice(request);
        session.advance(&mut lanes, now)?;
        while lanes.requests.backlog() > 0 {
            let reply = server(&lanes.requests.take_output());
            lanes.replies.input().extend(reply);
            session.advance(&mut lanes, now)?;
        }
        replies.push(lanes.replies.take_output());
    }
    replies.drain(..script.opening.len());

    Ok(Box::new(move || {
        for (request, reply) in script.requests.iter().zip(&replies) {
            lanes.requests.input().extend_from_slice(request);
            session.advance(&mut lanes, now)?;
            forward(&mut lanes.requests, request)?;
            lanes.replies.input().extend_from_slice(reply);
            session.advance(&mut lanes, now)?;
            forward(&mut lanes.replies, reply)?;
        }
        Ok(())
    }))
}

fn forward(lane: &mut Lane, message: &[u8]) -> Result<()> {
    ensure!(
        lane.output().len() == message.len(),
        "a message was not passed on"
    );
    lane.advance(message.len());
    Ok(())
}
