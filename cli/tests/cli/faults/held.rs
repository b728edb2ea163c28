//! A running job that waits at each gate of the `gated` plugin.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};

pub struct Held {
    child: Child,
    log: BufReader<ChildStderr>,
    /// What it is about to do.
    pub gate: String,
}

impl Held {
    /// Starts a job, and does not wait for a gate.
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { log: BufReader::new(child.stderr.take().unwrap()), child, gate: String::new() }
    }

    /// Starts a job, and waits until it is at its first gate.
    pub fn start(command: &mut Command) -> Self {
        let mut job = Self::spawn(command);
        job.arrive();
        job
    }

    pub fn assert_running(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "the job has ended");
    }

    /// Lets it through so many gates, which are returned, and waits until it is at the next.
    pub fn pass(&mut self, gates: usize) -> Vec<String> {
        let pass = |_| {
            let passed = self.gate.clone();
            self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
            self.arrive();
            passed
        };
        (0..gates).map(pass).collect()
    }

    fn arrive(&mut self) {
        let mut said = String::new();
        for line in self.log.by_ref().lines().map(Result::unwrap) {
            if let Some(gate) = line.strip_prefix("gate: ") {
                self.gate = gate.to_owned();
                return;
            }
            said += &line;
        }
        panic!("it ended before a gate: {said}");
    }

    /// Opens all gates. Gives how it ended, and the rest of its log.
    pub fn release(mut self) -> (ExitStatus, String) {
        self.child.stdin.take();
        self.end()
    }

    pub fn kill(mut self) {
        self.child.kill().unwrap();
        self.end();
    }

    /// Presses Ctrl-C, which must end it with one line, though its gate stays shut.
    pub fn interrupt(self) {
        let script = format!("kill -INT {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
        let (status, log) = self.end();
        assert_eq!(status.code(), Some(130), "{log}");
        assert!(log.ends_with("\ninterrupted\n"), "{log}");
    }

    fn end(mut self) -> (ExitStatus, String) {
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        (self.child.wait().unwrap(), log)
    }
}
