//! The fault suite: several jobs under load on three brokers and an S3 server, and one fault after
//! another. `scripts/faults` runs it.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use crate::support::broker::Broker;
use crate::support::job::{Instance, Job};
use crate::support::proxy::{Mode, Proxy};
use crate::support::s3::S3;
use crate::support::{PATIENCE, eventually, within};
use crate::workload::Workload;

const JOBS: usize = 6;
/// Asking the brokers more often only slows their recovery.
const POLL: Duration = Duration::from_millis(500);
const STEPS: [&str; 10] = [
    "fenced",
    "claimed",
    "triggered",
    "aligned",
    "files-uploaded",
    "durable",
    "committing",
    "committed",
    "sweep",
    "base-uploaded",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    KillWhileStarting,
    KillAtStep(&'static str),
    /// Down for longer than the transaction timeout.
    KillAndStayDown,
    /// SIGSTOP for longer than the transaction timeout.
    Pause,
    /// SIGSTOP until another instance has taken over, and then SIGCONT.
    TwoOwners,
    CutConnections,
    DelayedCommit,
    StoreErrs,
    StoreStalls,
    FullDisk,
    LeaderLost,
    CoordinatorLost,
}

/// Each kind, and how many of it are in a round. Those that take long are rarer.
fn round() -> Vec<Fault> {
    use Fault::*;
    let weights = [
        (Kill, 76),
        (KillWhileStarting, 22),
        (KillAndStayDown, 3),
        (Pause, 4),
        (TwoOwners, 3),
        (CutConnections, 8),
        (DelayedCommit, 10),
        (StoreErrs, 4),
        (StoreStalls, 3),
        (FullDisk, 6),
        (LeaderLost, 1),
        (CoordinatorLost, 1),
    ];
    let weights = weights.into_iter().chain(STEPS.map(|step| (KillAtStep(step), 6)));
    // One of each comes first, so that a short run has them all.
    let (first, rest): (Vec<_>, Vec<_>) = weights.map(|(fault, count)| (fault, vec![fault; count - 1])).unzip();
    let mut rest = rest.concat();
    Rng::with_seed(0).shuffle(&mut rest);
    [first, rest].concat()
}

struct Cluster {
    brokers: Mutex<[Broker; 3]>,
    proxies: [Proxy; 3],
    s3: S3,
}

/// A small file system for `state.dir`, which can be filled.
struct Disk(PathBuf);

impl Disk {
    fn mount(folder: PathBuf) -> Self {
        std::fs::create_dir(&folder).unwrap();
        let mounted =
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=48m", "tmpfs"]).arg(&folder).status().unwrap();
        assert!(mounted.success(), "a full disk needs a mount: run this by way of scripts/faults");
        Self(folder)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

struct Lane<'a> {
    job: &'a Job,
    disk: &'a Disk,
    cluster: &'a Cluster,
    random: Rng,
    running: Option<Instance>,
}

impl Lane<'_> {
    fn a_while(&mut self, most_ms: u64) {
        sleep(Duration::from_millis(self.random.u64(..=most_ms)));
    }

    /// Starts an instance with settings of its own, and perhaps without its local files.
    fn launch(&mut self, killed_at: Option<&str>, alone: bool) -> Instance {
        if alone && self.random.bool() {
            let _ = std::fs::remove_dir_all(self.disk.0.join(&self.job.name));
        }
        let random = &mut self.random;
        let settings = [
            format!("state.dir={}", self.disk.0.display()),
            format!("job.parallelism={}", random.usize(1..=4)),
            format!("state.backend={}", if random.u8(..4) == 0 { "heap" } else { "rocksdb" }),
            format!("checkpoint.interval={}ms", random.u64(50..250)),
            format!("checkpoint.max_concurrent={}", random.usize(1..=3)),
            format!("checkpoint.tolerable_failures={}", random.u32(..5)),
            format!("checkpoint.incremental={}", killed_at.is_some() || random.u8(..8) > 0),
            "checkpoint.timeout=2s".into(),
        ];
        let settings: Vec<_> = settings.iter().map(String::as_str).collect();
        match killed_at {
            Some(step @ ("fenced" | "claimed" | "base-uploaded")) => self.job.killed_at(step, 0, &settings),
            Some(step) => self.job.killed_at(step, random.usize(..4), &settings),
            None => self.job.invoke("run", &settings),
        }
    }

    /// An instance that is at work. One that has ended by itself has failed the test.
    fn instance(&mut self) -> Instance {
        let mut instance = self.running.take().unwrap_or_else(|| self.launch(None, true));
        instance.logs("is running");
        eventually("the job is at work", || {
            assert!(instance.status().is_none(), "the job ended by itself");
            instance.get("/readyz") == (200, "running\n".into())
        });
        self.a_while(500);
        instance
    }

    fn inflict(&mut self, fault: Fault) {
        match fault {
            Fault::KillWhileStarting => {
                self.running = None;
                let _doomed = self.launch(None, true);
                self.a_while(400);
            }
            Fault::KillAtStep(step) => {
                self.running = None;
                assert_eq!(self.launch(Some(step), true).wait().signal(), Some(9), "it did not die at {step}");
            }
            Fault::Kill => self.instance().kill(),
            Fault::KillAndStayDown => {
                self.instance().kill();
                sleep(Duration::from_secs(5));
            }
            Fault::TwoOwners => {
                let mut first = self.instance();
                first.signal("STOP");
                let mut second = self.launch(None, false);
                second.logs("is running");
                self.a_while(300);
                first.signal("CONT");
                self.a_while(1500);
                assert!(first.status().is_none() && second.status().is_none(), "an instance ended by itself");
                // They leave the group, so that the next fault need not wait for their sessions.
                for instance in [&mut first, &mut second] {
                    instance.signal("TERM");
                    instance.wait();
                }
            }
            _ => {
                let instance = self.instance();
                self.disturb(fault, &instance);
                self.running = Some(instance);
            }
        }
    }

    fn disturb(&mut self, fault: Fault, instance: &Instance) {
        let Cluster { proxies, s3, .. } = self.cluster;
        match fault {
            Fault::Pause => {
                instance.signal("STOP");
                sleep(Duration::from_secs(5));
                instance.signal("CONT");
            }
            Fault::CutConnections => proxies.iter().for_each(Proxy::cut),
            Fault::DelayedCommit => {
                let delay = Duration::from_millis(self.random.u64(..800));
                proxies.iter().for_each(|proxy| proxy.delay_next_commit(Some(delay)));
                eventually("a commit is delayed", || !proxies.iter().all(Proxy::awaits_commit));
            }
            Fault::StoreErrs | Fault::StoreStalls => {
                s3.proxy.set(if fault == Fault::StoreErrs { Mode::Erring } else { Mode::Stalled });
                sleep(Duration::from_millis(self.random.u64(500..3000)));
                s3.proxy.set(Mode::Open);
            }
            Fault::FullDisk => {
                let (filler, complaints) =
                    (self.disk.0.join("filler"), || instance.log().matches("No space left").count());
                let (mut file, before) = (std::fs::File::create(&filler).unwrap(), complaints());
                // The job frees files as it goes, so the disk is filled until it notices.
                eventually("the job finds the disk full", || {
                    std::io::copy(&mut std::io::repeat(0), &mut file).unwrap_err();
                    complaints() > before
                });
                std::fs::remove_file(filler).unwrap();
            }
            Fault::LeaderLost => {
                self.restart_leader_of(&self.job.topic(["input", "copy", "commits"][fastrand::usize(..3)]))
            }
            _ => self.restart_leader_of("__transaction_state"),
        }
    }

    /// One broker at a time, and back in step before the next, or Kafka itself could lose records.
    fn restart_leader_of(&self, topic: &str) {
        let (mut brokers, kafka) = (self.cluster.brokers.lock().unwrap(), &self.job.kafka);
        let leader = within(PATIENCE, || kafka.leaders(topic).first().copied().filter(|leader| *leader > 0)).unwrap();
        brokers[leader as usize - 1].kill();
        eventually("another broker leads", || {
            sleep(POLL);
            kafka.leaders(topic).first().is_some_and(|now| ![leader, -1].contains(now))
        });
        brokers[leader as usize - 1].launch();
        eventually("all replicas are in step", || {
            sleep(POLL);
            kafka.fewest_in_sync() == 3
        });
    }
}

#[test]
#[ignore = "long, and needs MinIO and a mount: scripts/faults"]
fn no_fault_loses_or_repeats_a_record() {
    let setting = |name: &str| std::env::var(name).ok().filter(|text| !text.is_empty());
    let (wanted, seed) =
        (setting("FAULTS").unwrap().parse().unwrap(), setting("SEED").map_or(0, |seed| seed.parse().unwrap()));
    let proxies = [(); 3].map(|()| Proxy::new());
    let brokers = Broker::start_three(|index, port| proxies[index].in_front_of_broker(port));
    let kafka = crate::support::topics::Kafka::at(
        &proxies.each_ref().map(|proxy| format!("127.0.0.1:{}", proxy.port)).join(","),
    );
    let cluster = Cluster { brokers: Mutex::new(brokers), proxies, s3: S3::start() };
    let workloads = [(); JOBS].map(|()| Workload::start(cluster.s3.serve(Job::on(kafka.clone(), "faults"))));

    let only = |fault: &Fault| {
        setting("ONLY").is_none_or(|kinds| kinds.split(',').any(|kind| format!("{fault:?}").contains(kind)))
    };
    let plan: Vec<_> = round().into_iter().filter(only).cycle().take(wanted).collect();
    let (next, tally) = (AtomicUsize::new(0), Mutex::new(BTreeMap::<_, usize>::new()));
    let jobs = workloads.each_ref().map(|workload| &workload.job);
    std::thread::scope(|scope| {
        for (index, job) in jobs.into_iter().enumerate() {
            let (cluster, plan, next, tally) = (&cluster, &plan, &next, &tally);
            scope.spawn(move || {
                let disk = Disk::mount(job.folder().join("disk"));
                let mut lane = Lane {
                    job,
                    disk: &disk,
                    cluster,
                    random: Rng::with_seed(seed * 100 + index as u64),
                    running: None,
                };
                while let Some(&fault) = plan.get(next.fetch_add(1, Ordering::Relaxed)) {
                    lane.inflict(fault);
                    let mut tally = tally.lock().unwrap();
                    *tally.entry(fault).or_default() += 1;
                    if let done = tally.values().sum::<usize>()
                        && done % 50 == 0
                    {
                        println!("{done} faults so far");
                    }
                }
            });
        }
    });
    cluster.proxies.iter().for_each(|proxy| proxy.delay_next_commit(None));
    println!("{wanted} faults: {:?}", tally.into_inner().unwrap());
    let verdicts = workloads.map(Workload::finish);
    verdicts.iter().for_each(|verdict| println!("{verdict:?}"));
    verdicts.iter().for_each(|verdict| verdict.assert_exact());
}
