//! A child process, and what the kernel knows of it.

use std::fs;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

/// A child that is killed when this is dropped.
pub struct Process(Child);

impl Process {
    /// Starts the command.
    pub fn spawn(command: &mut Command) -> Self {
        let program = command.get_program().display().to_string();
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot run {program}: {error}")))
    }

    /// Its id.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// Sends a signal, and doesn't wait.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).expect("the process is ours");
    }

    /// Freezes it, with its connections open, and waits until it is frozen.
    pub fn pause(&self) {
        self.signal(Signal::STOP);
        waitid(WaitId::Pid(self.pid()), WaitIdOptions::STOPPED).expect("it stops");
    }

    /// Lets it go on after [`pause`](Self::pause).
    pub fn resume(&self) {
        self.signal(Signal::CONT);
    }

    /// How it ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().expect("the process is ours")
    }

    /// Waits for its end, which must come within 30 s.
    pub fn wait(&mut self) -> ExitStatus {
        let began = Instant::now();
        loop {
            if let Some(status) = self.status() {
                return status;
            }
            assert!(began.elapsed() < Duration::from_secs(30), "the process hangs");
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Whether SIGSTOP has taken hold.
    pub fn is_stopped(&self) -> bool {
        self.proc_file("status").contains("\nState:\tT")
    }

    /// The most memory that it has had resident, in bytes.
    pub fn peak_memory(&self) -> u64 {
        self.figure("status", "VmHWM:") * 1024
    }

    /// The memory that it has resident now, in bytes, apart from its code and mapped files.
    pub fn memory(&self) -> u64 {
        self.figure("status", "RssAnon:") * 1024
    }

    /// How many descriptors it has open.
    pub fn descriptors(&self) -> u64 {
        fs::read_dir(format!("/proc/{}/fd", self.0.id())).expect("this is Linux").count() as u64
    }

    /// The bytes that it has read from storage itself, not from the page cache.
    pub fn disk_read_bytes(&self) -> u64 {
        self.figure("io", "read_bytes:")
    }

    /// The bytes that it has sent on their way to storage.
    pub fn disk_written_bytes(&self) -> u64 {
        self.figure("io", "write_bytes:")
    }

    /// Its user and system time.
    pub fn cpu_time(&self) -> Duration {
        let stat = self.proc_file("stat");
        let fields = stat.rsplit_once(')').expect("the name ends").1.split_whitespace();
        let ticks: u64 =
            fields.skip(11).take(2).filter_map(|field| field.parse::<u64>().ok()).sum();
        Duration::from_secs(ticks) / rustix::param::clock_ticks_per_second() as u32
    }

    fn figure(&self, file: &str, label: &str) -> u64 {
        let text = self.proc_file(file);
        let figure =
            text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
        figure.and_then(|figure| figure.parse().ok()).expect("the kernel reports it")
    }

    fn proc_file(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.0.id())).expect("this is Linux")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
