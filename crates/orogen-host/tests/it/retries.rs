use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use orogen_host::http::{Client, Error, Response, Settings};
use orogen_host::{Attempt, Retry};
use orogen_testkit::registry::{Reply, Server};

use crate::Scratch;

const HOUR: Duration = Duration::from_secs(3600);

fn quick(times: u32) -> Retry {
    Retry { times, first_pause: Duration::from_millis(1), ..Retry::default() }
}

/// The outcome, and how many requests were made, when a server gives `replies` in turn and then succeeds.
fn exchange(retry: &Retry, replies: Vec<Reply>) -> (Result<Response, Error>, usize) {
    let (server, count) = (Server::plain(), AtomicUsize::new(0));
    server.handle("/", move |_| {
        replies.get(count.fetch_add(1, Ordering::SeqCst)).cloned().unwrap_or(Reply::bytes("done"))
    });
    let client = Client::new(&Scratch::new().env(&[]), Settings::default()).unwrap();
    (retry.send(|| Ok(client.get(server.url("/")))), server.received("/").len())
}

#[test]
fn only_a_transient_status_is_retried() {
    for status in [408, 429, 500, 502, 503, 504, 507, 522] {
        let (outcome, requests) = exchange(&quick(1), vec![Reply::status(status)]);
        assert_eq!((outcome.unwrap().body, requests), (b"done".to_vec(), 2), "{status}");
    }
    for status in [302, 400, 401, 403, 404, 409, 412, 501] {
        let (outcome, requests) = exchange(&quick(1), vec![Reply::status(status).header("Location", "/")]);
        assert_eq!((outcome.unwrap().status.as_u16(), requests), (status, 1));
    }
}

#[test]
fn the_last_answer_stands() {
    for (times, status) in [(0, 500), (2, 503)] {
        let (outcome, requests) = exchange(&quick(times), [500, 502, 503, 504].map(Reply::status).into());
        assert_eq!((outcome.unwrap().status.as_u16(), requests), (status, times as usize + 1));
    }
}

#[test]
fn an_answer_that_is_cut_short_is_never_taken_for_a_whole_one() {
    let broken = || vec![Reply::bytes("half of this").cut_short()];
    assert_eq!(exchange(&quick(1), broken()).0.unwrap().body, b"done");
    assert!(matches!(exchange(&quick(0), broken()).0, Err(Error::CutShort(_))));
}

#[test]
fn a_server_may_ask_for_a_pause_up_to_the_longest() {
    let start = Instant::now();
    assert_eq!(exchange(&quick(1), vec![Reply::status(429).header("Retry-After", "1")]).1, 2);
    assert!(start.elapsed() >= Duration::from_secs(1));

    let impatient = Retry { longest_pause: Duration::from_millis(1), ..quick(1) };
    assert_eq!(exchange(&impatient, vec![Reply::status(429).header("Retry-After", "86400")]).1, 2);
}

#[test]
fn a_cancel_ends_a_pause() {
    let retry = Retry { first_pause: HOUR, longest_pause: HOUR, ..Retry::default() };
    let (cancel, (attempted, attempts)) = (retry.cancel.clone(), mpsc::channel());
    let worker = std::thread::spawn(move || {
        retry.run(|| {
            attempted.send(()).unwrap();
            Attempt::transient("failed")
        })
    });
    attempts.recv().unwrap();
    cancel.raise();
    assert_eq!((worker.join().unwrap(), attempts.iter().count()), ("failed", 0));
}

#[test]
fn a_timeout_has_the_words_that_wrappers_retry_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = Settings { silence_timeout: Some(Duration::from_millis(20)), ..Settings::default() };
    let client = Client::new(&Scratch::new().env(&[]), settings).unwrap();
    let outcome = quick(0).send::<Error>(|| Ok(client.get(format!("http://{}/", silent.local_addr().unwrap()))));
    assert_eq!(outcome.err().unwrap().to_string(), "tcp timeout (context deadline exceeded)");
}
