//! One connection to the server. It lives on a thread of its own, since the client would wait for ever for a server
//! that has stopped answering.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use postgres::error::SqlState;
use postgres::{Client, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use crate::error::{Code, Error, Result};
use crate::sys::{Secret, http};

/// How long closing the connection may take.
const CLOSE_LIMIT: Duration = Duration::from_millis(200);

type Job = Box<dyn FnOnce(&mut Client) + Send>;

pub struct Session {
    jobs: Sender<Job>,
    /// Hangs up when the thread has ended.
    ended: Receiver<()>,
}

/// Why there is no answer.
pub enum Failure {
    Refused(postgres::Error),
    Silent(Duration),
}

impl Session {
    pub fn open(address: &Address, limit: Duration) -> Result<Result<Self, Failure>> {
        let (mut config, tls) = (address.config.clone(), address.tls()?);
        config.connect_timeout(limit).keepalives_idle(Duration::from_secs(30));
        // With no password at all, the client would fail before the server could say that it wants one.
        config.password(address.password.as_ref().map_or("", Secret::expose));
        let ((jobs, queue), (opened, answer), (alive, ended)) =
            (mpsc::channel::<Job>(), mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || {
            let _alive: Sender<()> = alive;
            match tls.map_or_else(|| config.connect(NoTls), |tls| config.connect(MakeRustlsConnect::new(tls))) {
                Ok(mut client) => {
                    let _ = opened.send(Ok(()));
                    queue.into_iter().for_each(|job| job(&mut client));
                }
                Err(error) => _ = opened.send(Err(error)),
            }
        });
        Ok(wait(&answer, limit).map(|()| Self { jobs, ended }))
    }

    pub fn call<T: Send + 'static>(
        &self,
        limit: Duration,
        job: impl FnOnce(&mut Client) -> Result<T, postgres::Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, answer) = mpsc::channel();
        let _ = self.jobs.send(Box::new(move |client| _ = sender.send(job(client))));
        wait(&answer, limit)
    }

    /// Sends a statement whose answer is of no use.
    pub fn send(&self, sql: &'static str) {
        let _ = self.jobs.send(Box::new(move |client| _ = client.batch_execute(sql)));
    }

    /// Closes the connection in good order, so that the server logs no broken connection.
    pub fn close(self) {
        drop(self.jobs);
        let _ = self.ended.recv_timeout(CLOSE_LIMIT);
    }
}

fn wait<T>(answer: &Receiver<Result<T, postgres::Error>>, limit: Duration) -> Result<T, Failure> {
    answer.recv_timeout(limit).map_err(|_: RecvTimeoutError| Failure::Silent(limit))?.map_err(Failure::Refused)
}

impl Failure {
    pub fn state(&self) -> Option<&SqlState> {
        if let Self::Refused(error) = self { error.code() } else { None }
    }

    /// Whether the server or the way to it is at fault, and not what was sent.
    pub fn is_outage(&self) -> bool {
        let Self::Refused(error) = self else { return true };
        match error.code() {
            // A failed connection, a server that is stopping or starting, a full one, and a writer that was too slow.
            Some(state) => ["08", "57P", "53300", "25P03"].iter().any(|class| state.code().starts_with(class)),
            None if http::cause_of::<rustls::Error>(error).is_some() => false,
            None => error.is_closed() || http::cause_of::<std::io::Error>(error).is_some(),
        }
    }

    /// What to tell the user.
    pub fn explain(self, address: &Address) -> Error {
        let (is_outage, url) = (self.is_outage(), &address.url);
        let is_untrusted = |error| matches!(http::cause_of(error), Some(rustls::Error::InvalidCertificate(_)));
        let (code, hint) = match (&self, self.state().map(SqlState::code)) {
            _ if is_outage => (Code::Unavailable, "try again when it is back; `pack plan disconnect` stops using it"),
            (_, Some("55P03")) => {
                (Code::Unavailable, "another command has held the project's lock for long; try again")
            }
            (_, Some("28P01" | "28000")) => (Code::NeedsLogin, PASSWORD_HINT),
            (_, Some("3D000")) => (Code::NotFound, "make that database with `createdb`; `pack` makes its tables"),
            (_, Some("42501")) => {
                (Code::AccessDenied, "connect as one role everywhere, and give it `GRANT CREATE ON DATABASE`")
            }
            (Self::Refused(error), None) if is_untrusted(error) => (
                Code::AccessDenied,
                "use the host name that the certificate has, and name a private authority with `?sslrootcert=FILE`",
            ),
            (_, None) if address.is_encrypted() => (Code::Failed, "a server with no TLS needs `?sslmode=disable`"),
            _ => (Code::Failed, "`psql` with the same URL shows whether the server works"),
        };
        let error = match self {
            Self::Refused(error) => {
                error.as_db_error().map_or_else(|| Error::from_chain(&error), |said| Error::failed(said.message()))
            }
            Self::Silent(limit) => Error::failed(format!("it did not answer in {:.1} s", limit.as_secs_f32())),
        };
        let verb = if is_outage { "reach" } else { "use" };
        error.within(format!("cannot {verb} the database {url}")).code(code).hint(hint)
    }
}

const PASSWORD_HINT: &str = "run `pack plan connect URL` again; it asks for the password, or takes it from PGPASSWORD";
