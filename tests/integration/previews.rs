//! Thumbnails and measures with nothing installed.

use image::codecs::png::PngEncoder;
use image::{GenericImageView, ImageEncoder, ImageFormat, Rgba, RgbaImage};

use crate::support::fixtures::*;
use crate::support::made::*;
use crate::support::*;

on_both!(
    fn a_pdf_has_its_pages_on_white(d: Deployment) {
        let server = d.serve();
        let pdf = server.show("a.pdf", ["\u{feff}".into(), two_pages()].concat());
        assert_eq!(quarters(&server.thumbnail(&pdf, "")), ((256, 128), "rwww".into()));
        assert_eq!(quarters(&server.thumbnail(&pdf, "page=2&width=50")), ((50, 100), "wwbb".into()));
        assert_eq!(quarters(&server.thumbnail(&pdf, "width=40&fit=cover")), ((40, 40), "rwww".into()));
        server.get(&format!("{pdf}/thumbnail?page=3")).says(404, "no_thumbnail", "no such page");
        server.get(&format!("{pdf}/thumbnail?page=0")).is(422);
        assert_eq!(
            (server.measures(&pdf), server.get(&pdf).json(200)["has_thumbnail"].clone()),
            ("200 100 2 null".into(), json!(true))
        );
    }

    fn a_file_that_proves_unreadable_is_not_tried_again(d: Deployment) {
        let server = d.serve();
        let has_thumbnail = |file: &str| server.get(file).json(200)["has_thumbnail"] == true;
        let (broken, heic) = (server.show("a.pdf", PDF), server.show("a.heic", iso_media("heic")));
        assert!(has_thumbnail(&broken) && !has_thumbnail(&heic));
        server.get(&format!("{broken}/thumbnail")).says(404, "no_thumbnail", "damaged");
        assert!(!has_thumbnail(&broken));
        server.get(&format!("{heic}/thumbnail")).says(404, "no_thumbnail", "no converter");
        let previews = &d.run(&["status", "--json"]).json(0)["previews"]["converters"];
        assert_eq!(
            [&previews[0]["found"], &previews[0]["package"]],
            [&json!(false), &json!("libvips-tools")]
        );
    }

    fn common_images_are_measured_at_once_and_other_files_in_the_background(d: Deployment) {
        let server = d.serve();
        for format in
            [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::WebP, ImageFormat::Gif, ImageFormat::Bmp]
        {
            let answer = server.try_attach(R, "file", "a", picture(120, 80, format)).json(201);
            assert_eq!(
                [&answer["items"][0]["width"], &answer["items"][0]["height"]],
                [120, 80],
                "{format:?}"
            );
        }
        let [pdf, tiff, note] =
            [two_pages(), picture(12, 8, ImageFormat::Tiff), "é".into()].map(|bytes| server.show("a", bytes));
        d.sql("UPDATE files SET traits = NULL, awaits = 'text' WHERE media_type = 'text/plain'");
        assert_eq!(server.measures(&pdf), "null null null null");
        server.stop();
        let server = d.serve_with(&["--job-interval", "1"]);
        eventually("all are measured", || d.count("files WHERE awaits IS NOT NULL") == 0);
        assert_eq!([server.measures(&pdf), server.measures(&tiff)], ["200 100 2 null", "12 8 null null"]);
        assert!(server.get(&format!("{note}/content?inline=true")).header("content-type").ends_with("utf-8"));
        server.stop();
    }
);

#[test]
fn a_wide_gamut_keeps_its_colours() {
    use moxcms::{ColorProfile, Layout};
    let (server, wanted) = (Deployment::local().serve(), [220, 40, 40]);
    for profile in
        [ColorProfile::new_display_p3(), ColorProfile::new_adobe_rgb(), ColorProfile::new_pro_photo_rgb()]
    {
        let (mut stored, mut png) = ([0; 3], Vec::new());
        let transform = ColorProfile::new_srgb().create_transform_8bit(
            Layout::Rgb,
            &profile,
            Layout::Rgb,
            Default::default(),
        );
        transform.unwrap().transform(&wanted, &mut stored).unwrap();
        assert!(stored[0] < 205, "unconverted, it would be dull");
        let mut encoder = PngEncoder::new(&mut png);
        encoder.set_icc_profile(profile.encode().unwrap()).unwrap();
        encoder.write_image(&stored.repeat(32 * 32), 32, 32, image::ExtendedColorType::Rgb8).unwrap();
        let seen = server.thumbnail(&server.show("a.png", png), "width=16").get_pixel(8, 8);
        assert!(seen.0.iter().zip(wanted).all(|(seen, wanted)| seen.abs_diff(wanted) <= 6), "{seen:?}");
    }
}

#[test]
fn a_cut_out_has_no_outline() {
    let server = Deployment::local().serve();
    let disc = RgbaImage::from_fn(200, 200, |x, y| {
        Rgba([if x.abs_diff(100).pow(2) + y.abs_diff(100).pow(2) < 6400 { 255 } else { 0 }; 4])
    });
    let small = server.thumbnail(&server.show("a.png", encoded(&disc.into(), ImageFormat::Png)), "width=30");
    let on_white = |Rgba([red, .., alpha]): Rgba<u8>| 255 - (255 - u32::from(red)) * u32::from(alpha) / 255;
    assert!(small.pixels().all(|(.., pixel)| on_white(pixel) >= 250));
    assert_eq!([small.get_pixel(0, 0)[3], small.get_pixel(15, 15)[3]], [0, 255]);
}

#[test]
#[ignore = "needs vips, ffmpeg and exiftool: run scripts/test"]
fn the_tiffs_of_scanners_and_a_large_turned_photo() {
    let d = Deployment::local();
    let server = d.serve();
    d.make("bw.png", "vips extract_band in.png OUT 0");
    for (script, colours) in [
        ("vips tiffsave bw.png OUT --bitdepth 1 --compression ccittfax4 --miniswhite", "wkkk"),
        ("vips tiffsave bw.png a.tif --bitdepth 1; tiffcp -c g3:1d -r 16 a.tif OUT", "wkkk"),
        (
            "vips tiffsave bw.png a.tif --bitdepth 1 --miniswhite; tiffcp -c g3:2d:fill -f lsb2msb a.tif OUT",
            "wkkk",
        ),
        ("vips tiffsave bw.png a.tif --bitdepth 1 --miniswhite; tiffcp -c g4 -t a.tif OUT", "wkkk"),
        ("vips tiffsave bw.png OUT --bitdepth 4", "wkkk"),
        ("vips tiffsave bw.png OUT --bitdepth 2 --miniswhite", "wkkk"),
        ("vips tiffsave in.png OUT --bigtiff", "rgbb"),
        ("ffmpeg -i in.png -pix_fmt pal8 OUT", "rgbb"),
        ("vips tiffsave in.png OUT --compression jpeg", "rgbb"),
        ("ffmpeg -i bw.png -pix_fmt ya8 OUT", "wkkk"),
    ] {
        let file = server.show("a.tif", d.make("out.tif", script));
        assert_eq!(quarters(&server.thumbnail(&file, "width=60")), ((60, 40), colours.into()), "{script}");
    }
    let wide = d.make(
        "wide.tif",
        "vips linear in.png a.v 0 '220 40 40' --uchar; vips icc_transform a.v OUT[compression=jpeg] p3",
    );
    assert!(server.thumbnail(&server.show("a.tif", wide), "").get_pixel(8, 8)[0].abs_diff(220) <= 6);
    let turned = "vips resize in.png a.v 10; vips rot a.v OUT d270; exiftool -q -overwrite_original -n -Orientation=6 OUT";
    let photo = server.show("a.jpg", d.make("out.jpg", turned));
    assert_eq!(server.measures(&photo), "1200 800 null null");
    assert_eq!(quarters(&server.thumbnail(&photo, "width=60")), ((60, 40), "rgbb".into()));
}

#[test]
fn many_requests_make_one_thumbnail_and_tenants_take_turns() {
    let d = Deployment::local();
    let server = d.serve();
    let file = server.show("a.png", picture(40, 40, ImageFormat::Png));
    d.arm("thumbnail.made", "pass");
    std::thread::scope(|scope| drop([0; 8].map(|_| scope.spawn(|| server.thumbnail(&file, "")))));
    assert_eq!(d.hits("thumbnail.made"), 1);

    let other = format!(
        "/v1/tenants/other/records/a/1/files/{}",
        server.attach("/v1/tenants/other/records/a/1", "f", "a", picture(9, 9, ImageFormat::Png))
    );
    d.arm("decode.turn", "hold");
    std::thread::scope(|scope| {
        let (server, file) = (&server, &file);
        d.arm("decode.wanted", "pass");
        (1..=40)
            .for_each(|width| drop(scope.spawn(move || server.thumbnail(file, &format!("width={width}")))));
        d.await_hits("decode.wanted", 40);
        let last = scope.spawn(|| (server.thumbnail(&other, ""), d.hits("thumbnail.made")).1);
        d.await_hits("decode.wanted", 41);
        d.disarm("decode.turn");
        assert!(last.join().unwrap() < 30, "it waited for the whole line");
    });
}
