//! A small HTTP server on loopback, which remembers every request.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::World;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

/// The way back to the client. The connection closes when this is dropped.
pub struct Reply(TcpStream);

impl Reply {
    pub fn head(mut self, status: u16, headers: &[(&str, &str)]) -> Self {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        self.write(format!("HTTP/1.1 {status} Status\r\nConnection: close\r\n{headers}\r\n"));
        self
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let _ = self.0.write_all(bytes.as_ref());
    }

    pub fn send(self, status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) {
        let length = body.as_ref().len().to_string();
        self.head(status, &[headers, &[("Content-Length", &length)]].concat()).write(body);
    }

    pub fn json(self, status: u16, body: &Value) {
        self.send(status, &[("Content-Type", "application/json")], body.to_string());
    }

    pub fn events(self) -> Self {
        self.head(200, &[("Content-Type", "text/event-stream")])
    }

    /// Returns once the client has closed the connection.
    pub fn wait_for_close(&mut self) {
        let _ = self.0.read(&mut [0]);
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(handle: impl Fn(&Request, Reply) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let shared = Arc::new((handle, Arc::clone(&server.requests)));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || {
                    let Some(request) = read_request(&stream) else { return };
                    shared.1.lock().unwrap().push(request.clone());
                    shared.0(&request, Reply(stream));
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl World {
    /// Serves the files below `folder`.
    pub fn serve(&self, folder: &str) -> Server {
        let folder = self.path(folder);
        Server::start(move |request, reply| match std::fs::read(folder.join(&request.target[1..])) {
            Ok(bytes) => reply.send(200, &[], bytes),
            Err(_) => reply.send(404, &[], ""),
        })
    }
}

/// The whole response of git's own backend to a request, for the repositories in `hub`.
pub fn git_backend(hub: &Path, git: &Path) -> impl Fn(&Request) -> Vec<u8> + use<> {
    let (hub, git) = (hub.to_owned(), git.to_owned());
    move |request| {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut backend = Command::new(&git);
        backend.arg("http-backend").env_clear().env("GIT_PROJECT_ROOT", &hub).env("GIT_HTTP_EXPORT_ALL", "1");
        backend.envs([("PATH_INFO", path), ("QUERY_STRING", query), ("REQUEST_METHOD", &request.method)]);
        backend
            .envs([("CONTENT_TYPE", request.header("content-type")), ("GIT_PROTOCOL", request.header("git-protocol"))]);
        let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&request.body).unwrap();
        [b"HTTP/1.1 200 OK\r\nConnection: close\r\n".to_vec(), child.wait_with_output().unwrap().stdout].concat()
    }
}

/// A URL on which nothing listens.
pub const DEAD_URL: &str = "http://127.0.0.1:1/mcp";

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let first = lines.next()?;
    let (method, rest) = first.split_once(' ')?;
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
    let headers: BTreeMap<_, _> = lines.map_while(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    while headers.contains_key("transfer-encoding") {
        let size = usize::from_str_radix(&reader.by_ref().lines().next()?.ok()?, 16).ok()?;
        let mut chunk = vec![0; size + 2];
        reader.read_exact(&mut chunk).ok()?;
        body.extend(&chunk[..size]);
        if size == 0 {
            break;
        }
    }
    Some(Request { method: method.to_owned(), target: rest.split(' ').next()?.to_owned(), headers, body })
}
