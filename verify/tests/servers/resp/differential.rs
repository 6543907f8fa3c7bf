//! The same random commands to a real Redis and to ragfs.

use fastrand::Rng;
use ragfs_verify::harness::{RedisServer, RespClient, Shell, value};

use super::{NO_RAM, restart, start};

for_both_shells!(
    #[ignore = "needs redis-server"]
    agrees_from_ram,
    #[ignore = "needs redis-server"]
    agrees_from_disk,
    #[ignore = "needs redis-server"]
    agrees_on_inline_commands,
);

type Command = Vec<Vec<u8>>;

/// Times are long past or hours away, so that nothing expires between the two servers.
const TIMES: [&str; 6] = ["20000000", "40000000", "60000000", "80000000", "0", "-5"];
const DATES: [(&str, &str); 4] =
    [("EXAT", "1"), ("PXAT", "1000"), ("EXAT", "9000000000"), ("pxat", "9100000000000")];
const BAD_NUMBERS: [&str; 8] =
    ["x", "", "+1", "01", "-0", "1.5", "9223372036854775807", "9223372036854775808"];
/// No wrong password is among them, as Redis drops that reply from a pipeline.
const OTHERS: [&str; 23] = [
    "PING",
    "ping hello",
    "PING a b",
    "ECHO \r\n",
    "SELECT 0",
    "SELECT 99",
    "SELECT x",
    "AUTH secret",
    "AUTH default secret",
    "AUTH a b c",
    "HELLO 4",
    "HELLO x",
    "HELLO 3 WHAT",
    "CLIENT GETNAME",
    "CLIENT SETNAME me",
    "CLIENT SETNAME a\tb",
    "CLIENT SETINFO LIB-NAME test",
    "CLIENT SETNAME",
    "client what",
    "CONFIG GET appendon*",
    "CONFIG GET",
    "FLUSHALL NOW",
    "NO\nSUCH command here",
];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn key(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..40) {
        0 => Vec::new(),
        1 => b"\xff\0\r\n".into(),
        2 => vec![b'k'; 4096],
        n => format!("key-{n}").into(),
    }
}

fn any_value(rng: &mut Rng) -> Vec<u8> {
    let len = if rng.u8(..60) == 0 { rng.usize(30_000..100_000) } else { rng.usize(..200) };
    value(&rng.u32(..).to_string(), len)[..len].into()
}

fn time(rng: &mut Rng) -> Vec<u8> {
    if rng.u8(..10) == 0 { pick(rng, &BAD_NUMBERS) } else { pick(rng, &TIMES) }.into()
}

fn set_option(rng: &mut Rng) -> Command {
    match rng.u8(..10) {
        0..3 => vec![pick(rng, &["EX", "px"]).into(), time(rng)],
        3 => <[&str; 2]>::from(pick(rng, &DATES)).map(Vec::from).into(),
        _ => vec![pick(rng, &["NX", "xx", "GET", "get", "KEEPTTL", "keepttl", "what"]).into()],
    }
}

fn command(rng: &mut Rng) -> Command {
    let (names, args): (&[&str], Command) = match rng.u8(..20) {
        0..6 => {
            let options: Command = (0..rng.u8(..4)).flat_map(|_| set_option(rng)).collect();
            (&["SET", "set"], [vec![key(rng), any_value(rng)], options].concat())
        }
        6..11 => (&["GET", "get", "GETDEL", "STRLEN", "PERSIST", "TTL", "PTTL"], vec![key(rng)]),
        11..14 => {
            let keys = (0..rng.u8(1..6)).map(|_| key(rng)).collect();
            (&["MGET", "mget", "EXISTS", "DEL", "UNLINK"], keys)
        }
        14 => (&["MSET"], (0..rng.u8(1..4)).flat_map(|_| [key(rng), any_value(rng)]).collect()),
        15 => (&["SETEX", "PSETEX"], vec![key(rng), time(rng), any_value(rng)]),
        16 => (&["SETNX"], vec![key(rng), any_value(rng)]),
        17 => (&["EXPIRE", "PEXPIRE"], vec![key(rng), time(rng)]),
        18 => {
            // No other command sets these times, so GT and LT never hang on a millisecond.
            let mut args = vec![key(rng), rng.u64(100_000..1 << 40).to_string().into()];
            args.extend(
                (0..rng.u8(1..3)).map(|_| pick(rng, &["NX", "xx", "GT", "LT", "?"]).into()),
            );
            (&["EXPIRE"], args)
        }
        _ if rng.u8(..8) == 0 => return vec!["DBSIZE".into()],
        _ => return pick(rng, &OTHERS).split(' ').map(Vec::from).collect(),
    };
    let mut command = [vec![pick(rng, names).into()], args].concat();
    if rng.u8(..30) == 0 {
        command.pop();
    }
    command
}

/// Sends pipelines of random commands to both, and requires the same replies.
pub(super) fn compare(seed: u64, redis: &mut RespClient, ours: &mut RespClient, pipelines: usize) {
    let mut rng = Rng::with_seed(seed);
    for client in [&mut *redis, ours] {
        assert!(client.run(&format!("HELLO {} SETNAME it", 2 + seed % 2)).contains("standalone"));
    }
    for round in 0..pipelines {
        let depth = pick(&mut rng, &[1, 5, 40, 300]);
        let mut commands: Vec<_> = (0..depth).map(|_| command(&mut rng)).collect();
        if round == pipelines / 2 {
            commands.insert(depth / 2, vec![pick(&mut rng, &["FLUSHALL", "FLUSHDB"]).into()]);
        }
        let bytes =
            commands.iter().map(|words| RespClient::encode(words)).collect::<Vec<_>>().concat();
        redis.send(&bytes).unwrap();
        // In two parts, so that a command is cut at any byte.
        let (first, second) = bytes.split_at(rng.usize(..bytes.len()));
        ours.send(first).and_then(|()| ours.send(second)).unwrap();
        for command in &commands {
            let [expected, got] = [&mut *redis, ours].map(|client| client.receive().unwrap());
            let show = |bytes: &[u8]| bytes[..bytes.len().min(200)].escape_ascii().to_string();
            assert!(
                agree(&command[0], &expected, &got),
                "seed {seed}, round {round}: {:?}\nRedis: {}\nragfs: {}",
                command.iter().map(|word| show(word)).collect::<Vec<_>>(),
                show(&expected),
                show(&got)
            );
        }
    }
}

fn agree(name: &[u8], expected: &[u8], got: &[u8]) -> bool {
    let left = |reply| str::from_utf8(reply).ok()?.strip_prefix(':')?.trim().parse::<u64>().ok();
    match (name, left(expected).zip(left(got))) {
        (b"TTL", Some((expected, got))) => expected.abs_diff(got) <= 30,
        (b"PTTL", Some((expected, got))) => expected.abs_diff(got) <= 30_000,
        _ => expected == got,
    }
}

fn agrees_from_ram(shell: Shell) {
    let (redis, (_site, server)) = (RedisServer::start(), start(shell, ""));
    for seed in 0..4 {
        compare(seed, &mut RespClient::connect(redis.addr), &mut server.resp_client(), 40);
    }
}

fn agrees_from_disk(shell: Shell) {
    let (redis, (site, mut server)) = (RedisServer::start(), start(shell, NO_RAM));
    for seed in 10..20 {
        compare(seed, &mut RespClient::connect(redis.addr), &mut server.resp_client(), 12);
        server = restart(&site, server);
    }
}

fn agrees_on_inline_commands(shell: Shell) {
    let (redis, (_site, server)) = (RedisServer::start(), start(shell, ""));
    let lines = [
        "  set   k\t'a b' \r\nGET k\n",
        "\r\n\n*0\r\n*-1\r\nECHO \"\\x41\\xzz\\n\\\"\\q\"\r\nECHO 'it\\'s \\n'\r\n",
        "ECHO \"\"\nECHO a\"b c\"\n",
        "PING\r\n*1\r\n$4\r\nPING\r\n",
        "PING\nECHO \"open\n",
        "PING\nECHO 'a'b\n",
        "PING\n*1\r\n$x\r\n",
        "PING\n*x\r\n",
        "PING\nQUIT\nPING\n",
    ];
    for line in lines {
        let [expected, got] =
            [RespClient::connect(redis.addr), server.resp_client()].map(|mut it| {
                it.send(line.as_bytes()).unwrap();
                [it.text(), it.text()]
            });
        assert_eq!(got, expected, "{line:?}");
    }
}
