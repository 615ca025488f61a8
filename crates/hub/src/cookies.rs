//! The two cookies: a person's session, and what their last action did.

use crate::passes::Pass;
use axum::http::{HeaderMap, header};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use cookie::time::Duration;
use cookie::{Cookie, CookieBuilder, SameSite};

const SESSION: &str = "orchardcam";
const NOTICE: &str = "orchardcam-notice";
/// Long enough for a phone to follow a redirect.
const NOTICE_LIFETIME: Duration = Duration::minutes(2);
/// Browsers drop a cookie of over 4 KB.
const MAX_NOTICE_BYTES: usize = 2500;

fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

fn build(name: &'static str, value: String) -> CookieBuilder<'static> {
    Cookie::build((name, value)).path("/").http_only(true).same_site(SameSite::Lax)
}

pub(crate) fn session(headers: &HeaderMap) -> Option<String> {
    read(headers, SESSION)
}

/// This and the others below are values for Set-Cookie.
pub(crate) fn set_session(token: String, secure: bool) -> String {
    build(SESSION, token).max_age(Duration::seconds(Pass::Session.lifetime_seconds())).secure(secure).to_string()
}

pub(crate) fn clear_session() -> String {
    build(SESSION, String::new()).removal().to_string()
}

pub(crate) fn notice(headers: &HeaderMap) -> Option<String> {
    String::from_utf8(BASE64.decode(read(headers, NOTICE)?).ok()?).ok()
}

pub(crate) fn set_notice(message: &str) -> String {
    let message = &message[..message.floor_char_boundary(MAX_NOTICE_BYTES)];
    build(NOTICE, BASE64.encode(message)).max_age(NOTICE_LIFETIME).to_string()
}

pub(crate) fn clear_notice() -> String {
    build(NOTICE, String::new()).removal().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_from_among_other_cookies() {
        let message = "Renamed \"Öl; berg\"=\r\n";
        let set = Cookie::parse(set_notice(message)).unwrap();
        let line = format!("other=1; broken; {}; orchardcam=token", set.stripped());
        let headers = HeaderMap::from_iter([(header::COOKIE, line.parse().unwrap())]);
        assert_eq!(notice(&headers).as_deref(), Some(message));
        assert_eq!(session(&headers).as_deref(), Some("token"));
    }
}
