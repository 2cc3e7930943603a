//! A TCP proxy on loopback that can cut, stall and refuse, and can tamper with a Kafka commit.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::free_port;

const END_TXN: [u8; 2] = 26i16.to_be_bytes();

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Open,
    /// Bytes wait where they are.
    Stalled,
    /// Connections are closed at once.
    Refusing,
    /// Every HTTP request gets a 500.
    Erring,
}

#[derive(Default)]
struct State {
    mode: Mode,
    connections: Vec<TcpStream>,
    /// The next `EndTxn` loses its connection, and reaches the broker only this much later.
    commit_delay: Option<Duration>,
}

#[derive(Clone)]
pub struct Proxy {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// It forwards nothing until it has a target.
    pub fn new() -> Self {
        Self { port: free_port(), state: Arc::default() }
    }

    pub fn forward_to(&self, target: u16) {
        let (listener, proxy) = (TcpListener::bind(("127.0.0.1", self.port)).unwrap(), self.clone());
        std::thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(proxy.accept(client, target))));
    }

    /// The broker's properties that send all clients through this proxy, and other brokers around it.
    pub fn in_front_of_broker(&self, port: u16) -> Vec<String> {
        self.forward_to(port);
        let inner = free_port();
        vec![
            format!(
                "listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{},INNER://127.0.0.1:{inner}",
                port + 1
            ),
            format!("advertised.listeners=PLAINTEXT://127.0.0.1:{},INNER://127.0.0.1:{inner}", self.port),
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,INNER:PLAINTEXT".into(),
            "inter.broker.listener.name=INNER".into(),
        ]
    }

    pub fn set(&self, mode: Mode) {
        self.state.lock().unwrap().mode = mode;
        if matches!(mode, Mode::Refusing | Mode::Erring) {
            self.cut();
        }
    }

    pub fn cut(&self) {
        self.state
            .lock()
            .unwrap()
            .connections
            .drain(..)
            .for_each(|connection| drop(connection.shutdown(Shutdown::Both)));
    }

    pub fn delay_next_commit(&self, delay: Option<Duration>) {
        self.state.lock().unwrap().commit_delay = delay;
    }

    pub fn awaits_commit(&self) -> bool {
        self.state.lock().unwrap().commit_delay.is_some()
    }

    fn accept(&self, mut client: TcpStream, target: u16) -> std::io::Result<()> {
        let mut state = self.state.lock().unwrap();
        match state.mode {
            Mode::Refusing => return Ok(()),
            Mode::Erring => {
                return client.write_all(b"HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n");
            }
            Mode::Open | Mode::Stalled => {}
        }
        let server = TcpStream::connect(("127.0.0.1", target))?;
        // Those that have ended would use up the descriptors.
        state.connections.retain(|connection| connection.peer_addr().is_ok());
        state.connections.push(client.try_clone()?);
        for (from, to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
            let proxy = self.clone();
            to.set_nodelay(true)?;
            std::thread::spawn(move || proxy.pump(from, to));
        }
        Ok(())
    }

    fn pump(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            while self.state.lock().unwrap().mode == Mode::Stalled {
                std::thread::sleep(Duration::from_millis(10));
            }
            // So small a request comes in one read: its length, and then its kind.
            let is_commit = len > 6 && buffer[..4] == (len as u32 - 4).to_be_bytes() && buffer[4..6] == END_TXN;
            let delay = self.state.lock().unwrap().commit_delay.take_if(|_| is_commit);
            if let Some(delay) = delay {
                let _ = from.shutdown(Shutdown::Both);
                std::thread::sleep(delay);
            }
            if to.write_all(&buffer[..len]).is_err() {
                break;
            }
            // The broker drops a request whose connection has closed.
            std::thread::sleep(delay.map_or(Duration::ZERO, |_| Duration::from_millis(200)));
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }
}
