//! The HTTP proxy through which one confined program reaches its hosts. It resolves each name itself, and dials what it has
//! checked.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use url::Url;

use super::hosts::Hosts;
use super::names;
use crate::manifest::HostPattern;
use crate::sys::http;
use crate::threads::locked;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const CONNECT_LIMIT: Duration = Duration::from_secs(20);

pub struct Proxy {
    pub address: SocketAddr,
    pub hosts: Hosts,
    /// Other programs can reach the port, so a request must have this.
    password: String,
    upstream: Option<Upstream>,
    listener: TcpListener,
    is_started: Mutex<bool>,
}

/// The user's own proxy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upstream {
    host: String,
    port: u16,
    /// `USER:PASSWORD`.
    login: Option<String>,
    /// The domains that are reached without it.
    exempt: Vec<String>,
}

impl Proxy {
    /// Takes a port on loopback. Nothing is answered there until `start`.
    pub fn bind(hosts: Hosts, upstream: Option<Upstream>) -> io::Result<Arc<Self>> {
        let (listener, mut random) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, [0; 16]);
        getrandom::fill(&mut random)?;
        let (address, password) = (listener.local_addr()?, hex::encode(random));
        Ok(Arc::new(Self { address, hosts, password, upstream, listener, is_started: Mutex::default() }))
    }

    /// Serves for as long as this process lives, unless it does so already.
    pub fn start(self: &Arc<Self>) -> io::Result<()> {
        let mut is_started = locked(&self.is_started);
        if !*is_started {
            let proxy = Arc::clone(self);
            std::thread::Builder::new().spawn(move || proxy.accept())?;
            *is_started = true;
        }
        Ok(())
    }

    fn accept(self: Arc<Self>) {
        for client in self.listener.incoming() {
            let proxy = Arc::clone(&self);
            match client {
                Ok(client) => _ = std::thread::Builder::new().spawn(move || proxy.serve(client)),
                // File handles have run short.
                Err(_) => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    pub fn url(&self) -> String {
        format!("http://pack:{}@{}", self.password, self.address)
    }

    fn serve(&self, client: TcpStream) -> io::Result<()> {
        // A query for a name starts with its length, and a request with a letter.
        let mut first = [0];
        if client.peek(&mut first).is_ok() && !first[0].is_ascii_alphabetic() {
            return names::serve(client, &self.hosts);
        }
        let (mut reader, mut client) = (BufReader::new(client.try_clone()?), client);
        let (mut server, start) = match self.open(&read_head(&mut reader)?) {
            Ok(opened) => opened,
            Err((status, why)) => {
                let headers =
                    format!("Proxy-Authenticate: Basic\r\nConnection: close\r\nContent-Length: {}", why.len());
                return client.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{why}").as_bytes());
            }
        };
        match start {
            Some(head) => server.write_all(head.as_bytes())?,
            None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
        }
        let mut answers = server.try_clone()?;
        std::thread::Builder::new().spawn(move || {
            let _ = io::copy(&mut reader, &mut server);
            server.shutdown(Shutdown::Write)
        })?;
        let _ = io::copy(&mut answers, &mut client);
        client.shutdown(Shutdown::Both)
    }

    /// Connects to the host that a request names. Unless it asks for a tunnel, also returns the head to send there.
    fn open(&self, head: &[String]) -> Result<(TcpStream, Option<String>), (&'static str, String)> {
        let bad = || ("400 Bad Request", "that is no request for a proxy".to_owned());
        let (first, headers) = head.split_first().ok_or_else(bad)?;
        let [method, target, version] = first.split(' ').collect::<Vec<_>>()[..] else { return Err(bad()) };
        let login = STANDARD.encode(format!("pack:{}", self.password));
        if !headers.iter().any(|line| line.ends_with(&login)) {
            return Err(("407 Proxy Authentication Required", "this proxy is for one confined program".into()));
        }
        let url = (method != "CONNECT")
            .then(|| Url::parse(target).ok().filter(|url| url.scheme() == "http").ok_or_else(bad))
            .transpose()?;
        let authority = url.as_ref().map_or(target, |url| &url[url::Position::BeforeHost..url::Position::AfterPort]);
        let host = HostPattern::parse(authority).filter(|host| !host.name().starts_with('*')).ok_or_else(bad)?;
        let (name, port) = (host.name(), host.port().unwrap_or(80));
        let refused = || ("403 Forbidden", format!("the sandbox does not grant {name}:{port}; `pack log` says more"));
        let addresses = self.hosts.resolve(name, Some(port)).ok_or_else(refused)?;
        let is_internal = addresses.iter().any(|address| http::is_internal_address(*address));
        let server = match self.upstream.as_ref().filter(|upstream| !is_internal && upstream.is_for(name)) {
            Some(upstream) => upstream.tunnel(name, port),
            None => {
                let dial = |address| TcpStream::connect_timeout(&SocketAddr::new(address, port), CONNECT_LIMIT);
                let mut fault = io::Error::other("no such host");
                addresses.into_iter().find_map(|address| dial(address).map_err(|error| fault = error).ok()).ok_or(fault)
            }
        };
        let server = server.map_err(|error| ("502 Bad Gateway", format!("cannot reach {name}:{port}: {error}")))?;
        let _ = server.set_nodelay(true);
        // The client's next request may be for another host, so this connection serves only one.
        let head = url.map(|url| {
            let is_kept =
                |line: &&String| !["proxy-", "connection:"].iter().any(|start| line.to_lowercase().starts_with(start));
            let headers: String = headers.iter().filter(is_kept).map(|line| format!("{line}\r\n")).collect();
            format!("{method} {} {version}\r\n{headers}Connection: close\r\n\r\n", &url[url::Position::BeforePath..])
        });
        Ok((server, head))
    }
}

/// The lines up to the first empty one.
fn read_head(reader: impl BufRead) -> io::Result<Vec<String>> {
    reader.take(MAX_HEAD_BYTES).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect()
}

impl Upstream {
    /// `written` and `exempt` are as `HTTPS_PROXY` and `NO_PROXY` have them. Only a plain HTTP proxy will do.
    pub fn parse(written: &str, exempt: &str) -> Option<Self> {
        let url = Url::parse(&if written.contains("://") { written.to_owned() } else { format!("http://{written}") });
        let url = url.ok().filter(|url| url.scheme() == "http")?;
        let login = url.password().map(|password| format!("{}:{password}", url.username()));
        Some(Self {
            host: url.host_str()?.trim_matches(['[', ']']).to_owned(),
            port: url.port_or_known_default()?,
            login: login.map(|login| percent_encoding::percent_decode_str(&login).decode_utf8_lossy().into_owned()),
            exempt: exempt.split(',').map(|domain| domain.trim().trim_start_matches(['*', '.']).to_owned()).collect(),
        })
    }

    fn is_for(&self, name: &str) -> bool {
        !self.exempt.iter().any(|domain| format!(".{name}").ends_with(&format!(".{domain}")))
    }

    fn tunnel(&self, name: &str, port: u16) -> io::Result<TcpStream> {
        let mut stream = TcpStream::connect((&*self.host, self.port))?;
        let target = if name.contains(':') { format!("[{name}]:{port}") } else { format!("{name}:{port}") };
        let login = self.login.iter().map(|login| format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(login)));
        stream.write_all(
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", login.collect::<String>()).as_bytes(),
        )?;
        // Byte by byte, since what follows the head is the host's.
        let status = read_head(BufReader::with_capacity(1, &stream))?.into_iter().next().unwrap_or_default();
        match status.split(' ').nth(1) {
            Some("200") => Ok(stream),
            _ => Err(io::Error::other(format!("your own proxy says: {status}"))),
        }
    }
}
