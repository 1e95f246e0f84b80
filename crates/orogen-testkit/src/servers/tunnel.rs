//! Relays TCP connections to one loopback port.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// What is said with a client before its bytes are passed on.
type Greeting = fn(&TcpStream) -> io::Result<()>;

pub struct Tunnel {
    pub address: SocketAddr,
    connections: Arc<Mutex<Vec<TcpStream>>>,
}

impl Tunnel {
    /// Passes every byte on.
    pub fn plain(port: u16) -> Tunnel {
        Tunnel::start(port, |_| Ok(()))
    }

    /// A proxy for `HTTPS_PROXY` that connects to `port`, whatever host it is asked for.
    pub fn https_proxy(port: u16) -> Tunnel {
        Tunnel::start(port, accept_http)
    }

    /// The same for SOCKS5, without a login. It must be given a host's name, and not an address.
    pub fn socks_proxy(port: u16) -> Tunnel {
        Tunnel::start(port, accept_socks)
    }

    /// Drops the connections that are open now.
    pub fn cut(&self) {
        for connection in self.connections.lock().expect("no earlier panic").drain(..) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    fn start(port: u16, greet: Greeting) -> Tunnel {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let tunnel = Tunnel { address: listener.local_addr().expect("a bound port"), connections: Arc::default() };
        let connections = Arc::downgrade(&tunnel.connections);
        thread::spawn(move || {
            for (client, open) in
                listener.incoming().flatten().map_while(|client| Some((client, connections.upgrade()?)))
            {
                open.lock().expect("no earlier panic").extend(client.try_clone());
                thread::spawn(move || relay(client, port, greet));
            }
        });
        tunnel
    }
}

fn accept_http(mut client: &TcpStream) -> io::Result<()> {
    // The client sends nothing more until it has the answer.
    BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
    client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")
}

fn accept_socks(mut client: &TcpStream) -> io::Result<()> {
    let mut greeting = [0; 2];
    client.read_exact(&mut greeting)?;
    client.read_exact(&mut vec![0; greeting[1].into()])?;
    client.write_all(&[5, 0])?;
    let mut request = [0; 5];
    client.read_exact(&mut request)?;
    let [5, 1, 0, 3, name_length] = request else { return Err(io::Error::other("not a connection to a name")) };
    client.read_exact(&mut vec![0; usize::from(name_length) + size_of::<u16>()])?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
}

fn relay(client: TcpStream, port: u16, greet: Greeting) -> io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port))?;
    greet(&client)?;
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
