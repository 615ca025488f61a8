//! The two ways in which a farm is warned: e-mail and a webhook.

use crate::error::{Result, bad};
use crate::options::Options;
use anyhow::Context;
use lettre::message::{Mailbox, header::ContentType};
use lettre::transport::smtp::SMTP_PORT;
use lettre::{Message, SmtpTransport, Transport};
use serde::Serialize;
use std::time::Duration;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Channel {
    Email,
    Webhook,
}

/// A warning as it is sent. This is the body of a webhook's request.
#[derive(Serialize)]
pub(crate) struct Alert {
    pub farm: String,
    pub block: String,
    pub unit: String,
    pub kind: serde_json::Value,
    pub text: String,
    pub link: String,
    #[serde(skip)]
    pub subject: String,
}

impl Channel {
    pub const ALL: [Self; 2] = [Self::Email, Self::Webhook];

    /// In the database; also its column of `farms`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Webhook => "webhook",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Email => "E-mail",
            Self::Webhook => "Webhook",
        }
    }

    /// An empty address turns the channel off.
    pub fn check(self, address: &str) -> Result<()> {
        match self {
            _ if address.is_empty() => Ok(()),
            Self::Email if address.parse::<lettre::Address>().is_err() => {
                Err(bad(format!("{address:?} is not an e-mail address")))
            }
            Self::Webhook if !Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) => {
                Err(bad("a webhook must be an http or https address"))
            }
            _ => Ok(()),
        }
    }

    /// Blocks until it has gone. The error is for an administrator to read, and holds no secret.
    pub fn send(self, options: &Options, address: &str, alert: &Alert) -> Result<(), String> {
        let sent = match self {
            Self::Email => email(options, address, alert),
            Self::Webhook => webhook(address, alert),
        };
        sent.map_err(|error| format!("{error:#}"))
    }
}

/// Finds a mistake in the options at the start, and not at the first warning.
pub(crate) fn check_mail_options(options: &Options) -> Result<()> {
    if let Some(server) = &options.smtp {
        transport(server).context("cannot use --smtp")?;
    }
    if let Some(from) = &options.mail_from {
        from.parse::<Mailbox>().context("cannot use --mail-from")?;
    }
    Ok(())
}

fn transport(server: &str) -> anyhow::Result<SmtpTransport> {
    let server = with_password_protected(server.parse()?);
    Ok(SmtpTransport::from_url(server.as_str())?.timeout(Some(TIMEOUT)).build())
}

/// Makes `smtp://` with a password insist on STARTTLS.
fn with_password_protected(mut server: Url) -> Url {
    if server.scheme() == "smtp" && server.password().is_some() {
        // Asking for TLS would otherwise also change the default port.
        if server.query().is_none() && server.port().is_none() {
            server.set_port(Some(SMTP_PORT)).ok();
        }
        server.set_query(Some("tls=required"));
    }
    server
}

fn email(options: &Options, to: &str, alert: &Alert) -> anyhow::Result<()> {
    let (Some(server), Some(from)) = (&options.smtp, &options.mail_from) else {
        anyhow::bail!("the hub was started without --smtp and --mail-from");
    };
    let from: Mailbox = from.parse()?;
    let id = format!("<{}@{}>", store::random_id(), from.email.domain());
    let unit = if alert.unit.is_empty() { String::new() } else { format!("Unit: {}\n", alert.unit) };
    let message = Message::builder()
        .message_id(Some(id))
        .from(from)
        .to(to.parse()?)
        .subject(&alert.subject)
        .header(ContentType::TEXT_PLAIN)
        .body(format!("{}\n\n{unit}{}\n", alert.text, alert.link))?;
    transport(server)?.send(&message)?;
    Ok(())
}

fn webhook(address: &str, alert: &Alert) -> anyhow::Result<()> {
    let client = reqwest::blocking::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none());
    // A webhook's address is often its secret, so errors leave it out.
    let status = client.build()?.post(address).json(alert).send().map_err(reqwest::Error::without_url)?.status();
    anyhow::ensure!(status.is_success(), "it answered {status}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_always_travels_under_tls() {
        let protected = |server: &str| with_password_protected(server.parse().unwrap()).to_string();
        assert_eq!(protected("smtp://a:b@mail.example"), "smtp://a:b@mail.example:25?tls=required");
        assert_eq!(protected("smtp://a:b@mail.example?tls=opportunistic"), "smtp://a:b@mail.example?tls=required");
        assert_eq!(protected("smtps://a:b@mail.example"), "smtps://a:b@mail.example");
        assert_eq!(protected("smtp://mail.example"), "smtp://mail.example");
    }
}
