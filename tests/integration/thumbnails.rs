use image::metadata::Orientation;
use image::{GenericImageView, ImageFormat};

use crate::support::fixtures::*;
use crate::support::*;

fn thumbnail(client: &Client, file: &str, query: &str) -> Reply {
    client.get(&format!("{R}/files/{file}/thumbnail?{query}"))
}

/// The size, and the strongest channel in each quarter.
fn seen(reply: Reply) -> ((u32, u32), String) {
    let image = image::load_from_memory(&reply.is(200).body).unwrap();
    let (width, height) = image.dimensions();
    let strongest = |(x, y): (u32, u32)| {
        let pixel = image.get_pixel(width * x / 4, height * y / 4);
        ["r", "g", "b"][(0..3).max_by_key(|channel| pixel[*channel]).unwrap()]
    };
    ((width, height), [(1, 1), (3, 1), (1, 3), (3, 3)].map(strongest).concat())
}

/// A JPEG that is upright only once its EXIF orientation is applied. Its EXIF also holds a place.
fn turned_photo(exif: u8) -> Vec<u8> {
    let mut image = quadrants(120, 80);
    let inverse = [1, 2, 3, 4, 5, 8, 7, 6][usize::from(exif) - 1];
    image.apply_orientation(Orientation::from_exif(inverse).unwrap());
    let jpeg = encoded(&image, ImageFormat::Jpeg);
    let tags =
        [&b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"[..], &[exif], b"\0\0\0\0\0\0GPS 59.91N"]
            .concat();
    [&jpeg[..2], b"\xff\xe1\0", &[tags.len() as u8 + 2], &tags, &jpeg[2..]].concat()
}

on_both!(
    fn every_format_and_orientation_comes_out_upright(d: Deployment) {
        let server = d.serve();
        let formats = [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Gif, ImageFormat::Tiff]
            .map(|format| picture(120, 80, format));
        for (index, bytes) in (1..=8).map(turned_photo).chain(formats).enumerate() {
            let reply = thumbnail(&server, &server.attach(R, "file", "a", bytes), "width=30&height=40");
            assert!(!reply.text().contains("GPS") && !reply.text().contains("Exif"));
            assert_eq!(seen(reply), ((30, 20), "rgbb".into()), "image {index}");
        }
        let file = server.attach(R, "file", "a", turned_photo(6));
        for (query, size) in
            [("width=30&height=40&fit=cover", (30, 40)), ("height=20", (30, 20)), ("width=2048", (120, 80))]
        {
            assert_eq!(seen(thumbnail(&server, &file, query)), (size, "rgbb".into()), "{query}");
        }
        let link = server
            .post(&format!("{R}/files/{file}/links"), json!({"thumbnail": {"width": 12, "fit": "cover"}}))
            .json(201);
        assert_eq!(seen(server.with("").get(&text(&link["url"]))).0, (12, 12));
        server.post(&format!("{R}/files/{file}/links"), json!({"thumbnail": {"widht": 12}})).says(
            400,
            "malformed",
            "`width`",
        );
    }

    fn what_has_no_thumbnail_says_why(d: Deployment) {
        let server = d.serve();
        let mut huge = picture(8, 8, ImageFormat::Gif);
        huge[6..10].copy_from_slice(&[0xff; 4]);
        let good = picture(8, 8, ImageFormat::Png);
        let refusals = [
            (iso_media("heic"), 404, "no_thumbnail"),
            (good[..60].to_vec(), 404, "no_thumbnail"),
            (huge, 422, "image_too_large"),
        ];
        for (bytes, status, code) in refusals {
            thumbnail(&server, &server.attach(R, "file", "a", bytes), "").problem(status, code);
        }
        assert_eq!(server.get(R).json(200)["fields"]["file"]["files"][0]["has_thumbnail"], false);
        let file = server.attach(R, "file", "a", good);
        thumbnail(&server, &file, "width=2049").says(422, "invalid_value", "2048");
        let etag = thumbnail(&server, &file, "").is(200).header("etag").to_owned();
        server
            .request("GET", &format!("{R}/files/{file}/thumbnail"))
            .header("If-None-Match", &etag)
            .send()
            .is(304);
    }

    fn a_few_sizes_are_cached_and_go_with_their_file(d: Deployment) {
        let server = d.serve();
        let [retired, erased, late] =
            [0; 3].map(|_| server.attach(R, "file", "a", picture(40, 40, ImageFormat::Png)));
        let width_of = |width: u32| seen(thumbnail(&server, &retired, &format!("width={width}"))).0.0;
        d.arm("thumbnail.made", "pass");
        for width in (10..18).chain(10..18) {
            assert_eq!(width_of(width), width);
        }
        assert_eq!(d.hits("thumbnail.made"), 8, "each size is made once");
        (18..22).for_each(|width| assert_eq!(width_of(width), width));
        assert_eq!((d.keys_of(&retired).len(), d.run(&["reconcile", "--json"]).code), (1 + 8, 0));

        thumbnail(&server, &erased, "").is(200);
        let erase = |file: &str| server.delete(&format!("{R}/files/{file}?permanent=true")).is(204);
        erase(&erased);
        d.overtake("thumbnail.made", || thumbnail(&server, &late, ""), || erase(&late));
        server.delete(R).is(204);
        server.cleanup();
        assert_eq!([&retired, &erased, &late].map(|file| d.place_of(file)), ["deleted", "", ""]);
    }
);

#[test]
fn a_deep_image_shrinks_far_without_overflow() {
    let server = Deployment::local().serve();
    let white = image::ImageBuffer::from_pixel(600, 600, image::Luma([u16::MAX]));
    let file = server.attach(R, "file", "a", encoded(&white.into(), ImageFormat::Tiff));
    assert_eq!(
        image::load_from_memory(&thumbnail(&server, &file, "width=1").is(200).body)
            .unwrap()
            .get_pixel(0, 0)
            .0,
        [255; 4]
    );
}

#[test]
fn a_torn_thumbnail_is_made_again_and_an_orphan_is_removed() {
    let d = Deployment::local();
    let server = d.serve();
    let file = server.attach(R, "file", "a", picture(40, 40, ImageFormat::Png));
    let whole = thumbnail(&server, &file, "").body;
    let cached = d.stored_path(&d.keys_of(&file)[1]);
    std::fs::write(&cached, &std::fs::read(&cached).unwrap()[..100]).unwrap();
    assert_eq!(thumbnail(&server, &file, "").body, whole);
    server.delete(&format!("{R}?permanent=true")).is(204);
    std::fs::write(&cached, "left by a crash").unwrap();
    assert_eq!(d.run(&["reconcile", "--json"]).json(0)["quarantine_purged"], 1);
}
