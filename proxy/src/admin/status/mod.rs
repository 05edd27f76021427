//! The status page: one document with its style and script inside, which fetches itself again.

mod chart;
mod denials;
mod figures;
mod patterns;
mod view;

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use http::header::CONTENT_SECURITY_POLICY;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use ring::digest;

use super::{Response, respond};
use crate::server::{Server, Upstream};
use view::View;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// Should escaping ever fail, the browser still runs and loads nothing but these two.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash =
        |text: &str| BASE64_STANDARD.encode(digest::digest(&digest::SHA256, text.as_bytes()));
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        hash(STYLE),
        hash(SCRIPT)
    )
});

/// `query` is that of the URL: `by=COLUMN` sorts the patterns, and `all` shows every one.
pub(super) fn page(
    server: &Server,
    upstreams: &[Arc<Upstream>],
    query: &str,
) -> anyhow::Result<Response> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_global("style", Value::from_safe_string(STYLE.into()));
    templates.add_global("script", Value::from_safe_string(SCRIPT.into()));
    figures::add_filters(&mut templates);
    // It is the `.html` in the name that turns escaping on.
    let template = templates.template_from_named_str("page.html", include_str!("page.html"))?;
    let html = template.render(Serde(View::new(server, upstreams, query)))?;

    let mut response = respond(StatusCode::OK, "text/html; charset=utf-8", html);
    response
        .headers_mut()
        .insert(CONTENT_SECURITY_POLICY, POLICY.parse()?);
    Ok(response)
}
