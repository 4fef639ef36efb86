//! Thumbnails through `vips` and `ffmpeg`, and decoders that misbehave.

use std::net::TcpListener;

use crate::support::made::*;
use crate::support::*;

/// One second of black, then two of the picture. It is stored on its side, as a phone's is.
const FILM: &str = "ffmpeg -loop 1 -t 3 -i in.png -vf transpose=1,fade=in:st=1:d=0.05 -pix_fmt yuv420p a.mp4; ffmpeg -i a.mp4 -c copy -metadata:s:v rotate=90 OUT";

#[test]
#[ignore = "needs vips and ffmpeg: run scripts/test"]
fn phone_photos_and_videos() {
    let d = Deployment::scaled();
    let server = d.serve_with_converters(&["--job-interval", "1"]);
    for (name, script, measures) in [
        ("out.heic", "vips copy in.png OUT", "120 80 null null"),
        ("out.avif", "vips copy in.png OUT", "120 80 null null"),
        ("out.mp4", FILM, "120 80 null 3.0"),
        ("out.webm", "ffmpeg -loop 1 -t 1 -i in.png -c:v libvpx OUT", "120 80 null 1.0"),
    ] {
        let file = server.show(name, d.make(name, script));
        assert_eq!(quarters(&server.thumbnail(&file, "width=60")), ((60, 40), "rgbb".into()), "{name}");
        assert_eq!(server.measures(&file), measures, "{name}");
    }
    let cut = server.show("cut", &d.make("out.heic", "vips copy in.png OUT")[..300]);
    server.get(&format!("{cut}/thumbnail")).says(404, "no_thumbnail", "damaged");
    let cut = server.show("cut", &d.make("cut.mkv", "ffmpeg -i in.png OUT")[..600]);
    server.get(&format!("{cut}/thumbnail")).says(404, "no_thumbnail", "damaged");
    let dark = server.show("dark", d.make("dark.mp4", "ffmpeg -f lavfi -i color=s=64x64:d=1 OUT"));
    assert_eq!(quarters(&server.thumbnail(&dark, "")).1, "kkkk");
    let voice = server.show("voice", d.make("voice.wav", "ffmpeg -f lavfi -i sine=d=2.5 OUT"));
    eventually("its length is known", || server.measures(&voice) == "null null null 2.5");
    assert!(
        server.status()["previews"]["converters"].as_array().unwrap().iter().all(|it| it["found"] == true)
    );
    server.stop();

    let without = d.serve();
    without.delete(&format!("{R}?permanent=true")).is(204);
    assert_eq!(d.stored().len(), 0, "a server without converters still removes their thumbnails");
}

#[test]
#[ignore = "needs ffmpeg: run scripts/test"]
fn a_decoder_that_misbehaves_costs_one_refusal() {
    let d = Deployment::local();
    let (film, real) = (d.make("out.mp4", FILM), d.shell("command -v ffmpeg"));
    let become_ffmpeg = |script: &str| {
        std::fs::write(d.path("script"), format!("#!/bin/bash\n{script}\nexec {} \"$@\"", real.trim()))
            .unwrap();
        d.shell("mkdir -p bin; install script bin/ffmpeg");
    };
    become_ffmpeg("");
    let (server, hasty) =
        (d.serve_with_converters(&[]), d.serve_with_converters(&["--decode-timeout", "1"]).unaudited());
    for (asked, script, status, words, may_be_tried_again) in [
        (&server, "kill -9 $PPID; exit", 503, "was stopped", true),
        (&hasty, "exec sleep 600", 503, "did not finish", true),
        (&server, "exec /nowhere/ffmpeg", 404, "could not run", true),
        (&server, "kill -SEGV $$", 404, "damaged", false),
        (&server, "dd if=/dev/null of=/dev/null bs=4G || exit", 404, "more memory", false),
    ] {
        let file = server.show("a.mp4", &*film);
        become_ffmpeg(script);
        let refusal = asked.get(&format!("{file}/thumbnail")).is(status);
        assert!(
            refusal.text().contains(words) && (status == 404 || !refusal.header("retry-after").is_empty()),
            "{script}: {}",
            refusal.text()
        );
        become_ffmpeg("dd if=/dev/null of=/dev/null bs=64M || exit");
        assert_eq!(server.get(&format!("{file}/thumbnail")).status == 200, may_be_tried_again, "{script}");
    }

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut reaches = vec!["[ -n \"$ATTACHE_ADMIN_KEY\" ]".to_owned()];
    if server.status()["previews"]["confined"] == true {
        let port = listener.local_addr().unwrap().port();
        reaches.extend([
            format!("head -c1 {} >/dev/null", d.path("data/attache.db").display()),
            format!("(: </dev/tcp/127.0.0.1/{port})"),
        ]);
    }
    for reach in reaches {
        d.shell(&format!("ATTACHE_ADMIN_KEY=k; {reach}"));
        become_ffmpeg(&format!("{reach} && exit"));
        server.thumbnail(&server.show("a.mp4", &*film), "");
    }
}
