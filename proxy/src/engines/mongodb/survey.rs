//! What the gateway asks the seeds before it serves: their set's names for them, and whether
//! they ask for a login.
//!
//! A seed may be given by another name than its set uses. Unless all are asked first, one could
//! be taken for a new member, and its port would depend on which client came first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use shapegate_mongodb::topology::Survey;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Mutex;

use tokio::sync::mpsc::unbounded_channel;
use tokio::time::timeout;

use super::Deployment;
use crate::config::Address;
use crate::runtime;
use crate::server::Upstream;

/// Clients wait for the survey, so a seed that hangs is left out.
const PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_REPLIES: u64 = 4 << 20;

pub(super) struct Surveyor {
    seeds: Vec<Address>,
    is_done: AtomicBool,
    /// When a survey last ended with no answer.
    failed_at: Mutex<Option<Instant>>,
}

impl Surveyor {
    pub fn new(seeds: Vec<Address>) -> Self {
        Self {
            seeds,
            is_done: AtomicBool::new(false),
            failed_at: Mutex::default(),
        }
    }
}

impl Deployment {
    /// Completes when a seed has answered, or when a fresh try to make one answer has failed.
    pub(super) async fn surveyed(self: &Arc<Self>) {
        let Surveyor {
            seeds,
            is_done,
            failed_at,
        } = &self.surveyor;
        if is_done.load(Ordering::Acquire) {
            return;
        }
        let asked_at = Instant::now();
        let mut failed_at = failed_at.lock().await;
        if is_done.load(Ordering::Acquire) || failed_at.is_some_and(|at| at > asked_at) {
            return;
        }
        let (tell, mut told) = unbounded_channel();
        for seed in seeds {
            let (upstream, seed, tell) = (Arc::clone(&self.upstream), seed.clone(), tell.clone());
            runtime::spawn(async move {
                if let Ok(Some(survey)) = timeout(PATIENCE, ask(&upstream, &seed)).await {
                    let _ = tell.send((seed, survey));
                }
            });
        }
        drop(tell);
        let mut answers = Vec::new();
        while told.recv_many(&mut answers, seeds.len()).await > 0 {}
        if answers.is_empty() {
            *failed_at = Some(Instant::now());
            return;
        }
        self.learn(&Vec::from_iter(
            answers.iter().map(|(seed, survey)| (seed, &survey.members)),
        ));
        self.cluster
            .set_open(answers.iter().all(|(_, survey)| survey.is_open));
        is_done.store(true, Ordering::Release);
    }
}

async fn ask(upstream: &Upstream, seed: &Address) -> Option<Survey> {
    let mut server = upstream.dial(seed).await.ok()?;
    server
        .write_all(&Survey::request())
        .await
        .and(server.flush().await)
        .ok()?;
    let (mut server, mut replies) = (server.take(LONGEST_REPLIES), Vec::new());
    loop {
        server
            .read_buf(&mut replies)
            .await
            .ok()
            .filter(|count| *count > 0)?;
        if let Some(survey) = Survey::read(&replies) {
            return Some(survey);
        }
    }
}
