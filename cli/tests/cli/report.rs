//! The HTML pages, as a real browser shows them.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;
use tiny_http::{Header, Response, Server};

use crate::desk::{Desk, reviews, succeed};

/// Would run, or fetch from the test's own server, if it were taken for markup.
const HOSTILE: &str = "'></title></svg><script>top.ran=1</script><img/src=/fetched>";

/// Opens each page in a frame as narrow as a small phone, and posts what it finds.
const HARNESS: &str = r#"<!doctype html><link rel="icon" href="data:,"><body><script>
const look = frame => {
  const page = frame.contentDocument;
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    active: page.querySelectorAll("script, img, iframe, link, object, form, [href], [src]").length,
    charts: page.querySelectorAll("svg").length,
    text: page.body.innerText,
    ran: "ran" in window,
  };
};
const frames = PAGES.map(src => Object.assign(document.createElement("iframe"), { src, width: 320 }));
document.body.append(...frames);
onload = () => {
  const post = new XMLHttpRequest();
  post.open("POST", "/seen", false);
  post.send(JSON.stringify(frames.map(look)));
};
</script>"#;

fn chromium(desk: &Desk) -> Command {
    let folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut paths =
        names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    let program = paths.find(|path| path.is_file());
    let mut command = Command::new(
        program.expect("this test needs `chromium` on PATH; Debian's package has that name"),
    );
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
    ]);
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    command.arg(format!("--user-data-dir={}", desk.path("browser").display()));
    // Chromium does not start as root with its sandbox. The desk belongs to whoever runs the test.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&desk.path(".").metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command
}

/// What the browser saw of each page. Fails if a page asked for anything.
fn browse(desk: &Desk, pages: &[&str]) -> Vec<Value> {
    let mut browser = chromium(desk);
    let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
    let mut files: Vec<_> =
        pages.iter().map(|page| (format!("/{page}"), desk.read(page))).collect();
    files.push(("/".to_owned(), HARNESS.replace("PAGES", &format!("{pages:?}"))));
    let listener = Arc::clone(&server);
    let serving = std::thread::spawn(move || {
        let (mut seen, mut fetched) = (Vec::new(), Vec::new());
        for mut request in listener.incoming_requests() {
            let file = files.iter().find(|(url, _)| url == request.url());
            if request.url() == "/seen" {
                seen = serde_json::from_reader(request.as_reader()).unwrap();
            } else if file.is_none() {
                fetched.push(request.url().to_owned());
            }
            let response = Response::from_data(file.map_or("", |(_, html)| html));
            let kind = Header::from_bytes("Content-Type", "text/html").unwrap();
            request.respond(response.with_header(kind)).unwrap();
        }
        (seen, fetched)
    });
    succeed(browser.args([
        "--timeout=120000",
        "--dump-dom",
        &format!("http://{}/", server.server_addr()),
    ]));
    server.unblock();
    let (seen, fetched) = serving.join().unwrap();
    assert_eq!((seen.len(), fetched), (pages.len(), Vec::<String>::new()));
    seen
}

#[test]
fn pages_keep_hostile_strings_as_text_fetch_nothing_and_fit_a_phone() {
    let desk = Desk::new();
    let unbroken = "w".repeat(150);
    let hostile = |csv: String| {
        let csv = csv.replace(",negative", &format!(",{HOSTILE}{unbroken}"));
        csv.replace(",the ", &format!(",&lt;img/src=/fetched&gt;{unbroken} the "))
    };
    desk.write("reference.csv", hostile(reviews(1000..1400)));
    desk.write("reviews.csv", hostile(reviews(0..300)));
    desk.ok("train reference.csv --label gold --backbone linear --save teacher");
    desk.ok("score reviews.csv --teacher teacher --recipe classic --backbone linear --augment swap -o scored.csv");
    desk.ok("evaluate scored.csv --gold gold");
    desk.ok("profile reviews.csv --grammar 0 --label gold --report profile.html");
    desk.write(
        "wrong.csv",
        hostile(reviews(0..1).replace("negative", "positive") + &reviews(0..300)[13..]),
    );
    desk.ok("clean wrong.csv --label gold --backbone linear -o kept.csv");
    let pages = [
        "kept.csv.html",
        "teacher/report.html",
        "scored.csv.run/report.html",
        "scored.csv.run/evaluation.html",
        "profile.html",
    ];
    for (page, seen) in pages.iter().zip(browse(&desk, &pages)) {
        assert!(seen["text"].as_str().unwrap().contains(HOSTILE), "{page}: {seen}");
        assert!(
            seen["overflow"] == 0 && seen["active"] == 0 && seen["ran"] == false,
            "{page}: {seen}"
        );
        assert!(seen["charts"].as_u64() > Some(0), "{page}");
        assert!(desk.read(page).contains("content=\"default-src 'none';"), "{page}");
    }
}

#[test]
fn every_run_shows_its_shares_probabilities_and_times() {
    let desk = Desk::with_teacher();
    desk.write("one.csv", reviews(0..1));
    for (corpus, recipe) in [("reviews", "teacher"), ("one", "fast")] {
        desk.ok(&format!("score {corpus}.csv --teacher teacher --recipe {recipe} -o out.csv"));
        let page = desk.read("out.csv.run/report.html");
        for title in [
            "Labels by class",
            "What this assumes",
            "The final probabilities",
            "Least confident",
            "Each stage",
        ] {
            assert!(page.contains(&format!("<h3>{title}</h3>")), "{corpus}: {title}");
        }
        let share = if corpus == "one" { "100.0% (1)" } else { "50.0% (150)" };
        assert!(page.contains(share) && !page.contains("NaN"), "{corpus}");
    }
}
