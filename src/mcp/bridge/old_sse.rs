//! The transport of revision 2024-11-05: one stream for all replies, and a URL to post to.

use std::rc::Rc;

use reqwest::header::HeaderMap;
use reqwest::{Method, Response};
use url::Url;

use super::sse::Parser;
use super::wire::is_event_stream;
use super::{Bridge, Outgoing};
use crate::mcp::message::{self, INTERNAL_ERROR};
use crate::mcp::verdict::{Failure, Verdict};

const ENDPOINT_PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);

impl Bridge {
    pub(super) async fn post_to_stream(self: &Rc<Self>, outgoing: &Outgoing) -> Result<(), Failure> {
        if outgoing.modern.is_some() {
            return Err(Failure::new(Verdict::NotMcp, "the SSE transport needs the `initialize` handshake"));
        }
        let is_handshake = matches!(&*outgoing.method, "initialize" | "notifications/initialized");
        let url = {
            // A replayed handshake runs inside the reconnection, so it must not wait for it.
            let _alone = if is_handshake { None } else { Some(self.reconnecting.lock().await) };
            let open = self.session.borrow().post_url.clone();
            match open {
                Some(url) => url,
                None if is_handshake => self.open_stream().await?,
                None => {
                    let url = self.open_stream().await?;
                    self.replay_handshake().await?;
                    url
                }
            }
        };
        let response = self.wire.send(Method::POST, &url, HeaderMap::new(), Some(&outgoing.text)).await?;
        self.expect_success(response).await.map(drop)
    }

    async fn expect_success(&self, response: Response) -> Result<Response, Failure> {
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.wire.judge(&self.wire.refusal(response).await).await)
        }
    }

    /// Returns the URL that the stream's first event names. `Wire::send` refuses one on another origin.
    pub(super) async fn open_stream(self: &Rc<Self>) -> Result<Url, Failure> {
        let response = self.wire.send(Method::GET, &self.wire.endpoint.url, HeaderMap::new(), None).await?;
        let no_endpoint =
            || Failure::new(Verdict::NotMcp, "the server does not open an event stream that names an endpoint");
        let mut response =
            Some(self.expect_success(response).await?).filter(is_event_stream).ok_or_else(no_endpoint)?;
        let mut parser = Parser::default();
        let first =
            tokio::time::timeout(ENDPOINT_PATIENCE, parser.next(&mut response)).await.map_err(|_| no_endpoint())??;
        let url = first
            .filter(|event| event.name == "endpoint")
            .and_then(|event| response.url().join(event.data.trim()).ok())
            .ok_or_else(no_endpoint)?;
        self.session.borrow_mut().post_url = Some(url.clone());
        self.set_listener(Rc::clone(self).read_stream(response, parser));
        Ok(url)
    }

    async fn read_stream(self: Rc<Self>, mut response: Response, mut parser: Parser) {
        while let Ok(Some(event)) = parser.next(&mut response).await {
            if event.is_message() {
                self.deliver(&event.data);
            }
        }
        // The session ends with its stream, and the replies that were due will never come.
        self.session.borrow_mut().post_url = None;
        let error = Failure::new(Verdict::Unreachable, "the server closed its stream").to_error(INTERNAL_ERROR);
        let ids: Vec<_> = self.pending.borrow().iter().map(|pending| pending.id.clone()).collect();
        ids.iter().for_each(|id| _ = self.deliver(&message::reply(Some(id), "error", &error)));
    }
}
