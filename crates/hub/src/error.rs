use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;

/// An error that is the caller's to mend, and so safe to show.
#[derive(Debug)]
pub(crate) struct Refusal(pub StatusCode, pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.1)
    }
}

impl std::error::Error for Refusal {}

pub(crate) fn refusal(status: StatusCode, message: impl ToString) -> anyhow::Error {
    Refusal(status, message.to_string()).into()
}

pub(crate) fn bad(message: impl ToString) -> anyhow::Error {
    refusal(StatusCode::BAD_REQUEST, message)
}

/// Also for what exists but is somebody else's, so that the two cannot be told apart.
pub(crate) fn not_found() -> anyhow::Error {
    refusal(StatusCode::NOT_FOUND, "there is no such page")
}

/// Blames the caller for an error of the store's, unless SQLite itself failed.
pub(crate) fn rejected(error: store::Error) -> anyhow::Error {
    match error {
        store::Error::Refused(_) | store::Error::Unreadable(_) => bad(error),
        _ => error.into(),
    }
}

pub(crate) struct Failure(anyhow::Error);
pub(crate) type Reply<T = Response> = Result<T, Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

/// Rides on an error response, so that pages can show it as HTML and the API as text.
#[derive(Clone)]
struct Message(String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Refusal(status, message) = self.0.downcast().unwrap_or_else(|error| {
            tracing::error!("{error:#}");
            Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the hub failed; its log has the cause".into())
        });
        (status, axum::Extension(Message(message.clone())), message).into_response()
    }
}

pub(crate) async fn as_page(response: Response) -> Response {
    let Some(Message(message)) = response.extensions().get() else { return response };
    let body = html! {
        h1 { "That did not work" } p.warning { (report::sentence(message)) }
        p { "Go back to try again, or see " a href="/" { "all blocks" } "." }
    };
    (response.status(), crate::pages::page("That did not work", body)).into_response()
}
