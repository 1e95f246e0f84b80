//! Relays TCP connections to one loopback port.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Tunnel {
    pub address: SocketAddr,
    connections: Arc<Mutex<Vec<TcpStream>>>,
}

impl Tunnel {
    /// Passes every byte on.
    pub fn plain(port: u16) -> Tunnel {
        Tunnel::start(port, false)
    }

    /// A proxy for `HTTPS_PROXY` that connects to `port`, whatever host it is asked for.
    pub fn https_proxy(port: u16) -> Tunnel {
        Tunnel::start(port, true)
    }

    /// Drops the connections that are open now.
    pub fn cut(&self) {
        for connection in self.connections.lock().expect("no earlier panic").drain(..) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    fn start(port: u16, is_proxy: bool) -> Tunnel {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let tunnel = Tunnel { address: listener.local_addr().expect("a bound port"), connections: Arc::default() };
        let connections = Arc::downgrade(&tunnel.connections);
        thread::spawn(move || {
            for (client, open) in
                listener.incoming().flatten().map_while(|client| Some((client, connections.upgrade()?)))
            {
                open.lock().expect("no earlier panic").extend(client.try_clone());
                thread::spawn(move || relay(client, port, is_proxy));
            }
        });
        tunnel
    }
}

fn relay(mut client: TcpStream, port: u16, is_proxy: bool) -> io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port))?;
    if is_proxy {
        // The client sends nothing more until it has the answer.
        BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
    }
    let pump = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true).and_then(|()| io::copy(&mut from, &mut to));
        let _ = to.shutdown(Shutdown::Both);
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(&client, &server));
        pump(&server, &client);
    });
    Ok(())
}
