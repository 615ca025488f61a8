//! What every answer to a browser has in common.

use crate::cookies;
use crate::error::Error;
use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

/// The only scripts that a page may run.
const SCRIPTS: &[&str] = &[report::html::SCRIPT, crate::pages::entries::SCRIPT];

static POLICY: LazyLock<String> = LazyLock::new(|| {
    let allow = |script| format!("'sha256-{}'", base64::prelude::BASE64_STANDARD.encode(Sha256::digest(script)));
    let scripts = SCRIPTS.iter().map(allow).collect::<Vec<_>>().join(" ");
    format!(
        "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; script-src {scripts}; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
});

fn is_from_another_site(request: &Request) -> bool {
    let text = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    let host = text("host").or(request.uri().authority().map(|authority| authority.as_str()));
    match text("sec-fetch-site") {
        Some(site) => !matches!(site, "same-origin" | "none"),
        None => text("origin").is_some_and(|origin| origin.split_once("://").map(|(_, host)| host) != host),
    }
}

/// Refuses forms sent from other sites, and tells browsers to trust nothing but our own page.
pub(crate) async fn guard(request: Request, next: Next) -> Response {
    if is_from_another_site(&request) && !request.method().is_safe() {
        return Error::Forbidden("this form was sent from another site".into()).into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY.as_str()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// A notice is shown on one page only.
pub(crate) async fn clear_shown_notice(request: Request, next: Next) -> Response {
    let had_notice = cookies::notice(request.headers()).is_some();
    let response = next.run(request).await;
    let media_type = response.headers().get(header::CONTENT_TYPE);
    let is_page = media_type.is_some_and(|media_type| media_type.as_bytes().starts_with(b"text/html"));
    if had_notice && is_page {
        return (axum::response::AppendHeaders([(header::SET_COOKIE, cookies::clear_notice())]), response)
            .into_response();
    }
    response
}
