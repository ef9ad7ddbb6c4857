//! Files of each kind give their numbers, or an error that says why not.

use super::{DataFile, Wanted, png};
use crate::data::scalar::{Format, Scalar};
use crate::support::digest::random;
use crate::support::error::{Kind, Result};
use crate::support::text::joined;
use proptest::prelude::*;
use std::io::{Cursor, Write};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Written by Pillow: 16 by 8 pixels, whose red is 40 + 8 x, green 60 + 12 y and blue 128. The grey one is the red.
const BASELINE_JPEG: &[u8] = include_bytes!("../../../tests/data/baseline.jpg");
const PROGRESSIVE_JPEG: &[u8] = include_bytes!("../../../tests/data/progressive-turned.jpg");
const GREY_JPEG: &[u8] = include_bytes!("../../../tests/data/grey.jpg");

fn open(name: &str, bytes: &[u8], wanted: &Wanted) -> Result<(TempDir, DataFile)> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    Ok((folder, DataFile::open(&path, wanted)?))
}

/// The elements with spaces between them, or the error.
fn outcome(name: &str, bytes: &[u8], wanted: &Wanted) -> String {
    match open(name, bytes, wanted) {
        Ok((_folder, file)) => {
            let scalar = file.scalar.unwrap_or(Scalar::U8);
            let shown = |element| match scalar.load(element) {
                value if scalar.is_float() => value.number().unwrap().to_string(),
                value => value.integer().unwrap().to_string(),
            };
            joined(file.whole().unwrap().chunks(scalar.size()).map(shown), " ")
        }
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_refused(name: &str, bytes: &[u8], wanted: &Wanted, cause: &str) {
    let said = outcome(name, bytes, wanted);
    assert!(said.starts_with("cannot read") && said.contains(cause), "{name}: no `{cause}` in `{said}`");
}

fn keyed(key: &str) -> Wanted {
    Wanted { key: Some(key.into()), ..Wanted::default() }
}

fn typed(scalar: Scalar, count: Option<u64>) -> Wanted {
    Wanted { scalar: Some(scalar), count, ..Wanted::default() }
}

fn npy(descr: &str, fortran: &str, shape: &str, elements: &[u8]) -> Vec<u8> {
    let dictionary = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(dictionary.len() as u16).to_le_bytes()[..], dictionary.as_bytes(), elements].concat()
}

fn npz(method: CompressionMethod, arrays: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, elements) in arrays {
        archive.start_file(*name, SimpleFileOptions::default().compression_method(method).large_file(true)).unwrap();
        archive.write_all(&npy("'|u1'", "False", &format!("{},", elements.len()), elements)).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn position_of(part: &[u8], whole: &[u8]) -> usize {
    whole.windows(part.len()).position(|window| window == part).unwrap()
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn fortran_order_in_any_rank_gives_c_order(shape in prop::collection::vec(1..5u16, 1..6)) {
        let count: u16 = shape.iter().product();
        let mut stored = Vec::new();
        for position in 0..count {
            let (mut rest, mut in_c_order) = (position, 0);
            for length in &shape {
                in_c_order = in_c_order * length + rest % length;
                rest /= length;
            }
            stored.extend(in_c_order.to_be_bytes());
        }
        let file = npy("'>u2'", "True", &(joined(&shape, ",") + ","), &stored);
        prop_assert_eq!(outcome("a.npy", &file, &Wanted::default()), joined(0..count, " "));
    }
}

#[test]
fn an_array_of_several_pieces_is_put_in_order() {
    let (rows, columns) = (301u32, 499);
    let stored: Vec<u8> = (0..rows * columns).flat_map(|at| (at % rows * columns + at / rows).to_le_bytes()).collect();
    let file = npy("'<u4'", "True", &format!("{rows}, {columns}"), &stored);
    assert!(outcome("a.npy", &file, &Wanted::default()) == joined(0..rows * columns, " "));
}

#[test]
fn complex_numbers_are_pairs_and_booleans_are_bytes() {
    let stored = [1f32, 2.0, 5.0, 6.0, 3.0, 4.0, 7.0, 8.0].map(f32::to_be_bytes).concat();
    assert_eq!(outcome("a.npy", &npy("'>c8'", "True", "2, 2", &stored), &Wanted::default()), "1 2 3 4 5 6 7 8");
    assert_eq!(outcome("a.NPY", &npy("'|b1'", "False", "2,", &[1, 0]), &Wanted::default()), "1 0");
    assert_eq!(outcome("a.npy", &npy("'>i2'", "False", "", &[255, 254]), &Wanted::default()), "-2");
}

#[test]
fn arrays_that_are_not_numbers_or_not_whole_are_refused() {
    let deep = "(".repeat(30_000);
    for (descr, shape, cause) in [
        ("'|O'", "1,", "Python objects"),
        ("'<U2'", "1,", "strings"),
        ("'<M8[s]'", "1,", "times"),
        ("'<f16'", "1,", "astype"),
        ("[('x', '<f4')]", "1,", "records"),
        ("'<f4'", "5,", "shorter than its header says"),
        ("'>f4'", "1000000000, 1000000000", "shorter than its header says"),
        ("'<f4'", "4294967296, 4294967296, 2", ""),
        ("'<f4'", &deep, "records"),
    ] {
        assert_refused("a.npy", &npy(descr, "True", shape, &[0; 16]), &Wanted::default(), cause);
    }
    assert_refused("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", &Wanted::default(), "too long");
}

#[test]
fn a_key_chooses_an_array_and_is_part_of_the_digest() {
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let two = npz(method, &[("x.npy", &[1, 2]), ("y.npy", &[3, 4])]);
        assert_eq!(outcome("a.npz", &two, &keyed("y")), "3 4");
        assert_refused("a.npz", &two, &Wanted::default(), "set `key` to one of: x, y");
        assert_refused("a.npz", &two, &keyed("z"), "no array `z`; beside `file`, set `key` to one of: x, y");
        let [(_, x), (_, y)] = ["x", "y"].map(|key| open("a.npz", &two, &keyed(key)).unwrap());
        assert_ne!(x.digest, y.digest);
        assert_eq!(x.stored_digest(), y.stored_digest());
        assert_eq!(outcome("a.npz", &npz(method, &[("arr_0.npy", &[7])]), &Wanted::default()), "7");
    }
    assert_refused("a.bin", &[1], &keyed("x"), "no .npz file");
}

#[test]
fn a_stored_array_is_streamed_and_a_change_to_it_is_noticed() {
    let archive = |elements: &[u8]| npz(CompressionMethod::Stored, &[("x.npy", elements)]);
    let (_folder, file) = open("a.npz", &archive(&[1, 2]), &Wanted::default()).unwrap();
    std::fs::write(&file.path, archive(&[3, 4])).unwrap();
    assert_eq!(file.read_at(0, &mut [0; 2]).unwrap_err().kind(), Kind::Disturbed);
}

#[test]
fn an_archive_that_is_damaged_or_enormous_is_refused() {
    let mut flipped = npz(CompressionMethod::Stored, &[("x.npy", b"elements")]);
    let position = position_of(b"elements", &flipped);
    flipped[position] ^= 1;
    assert_refused("a.npz", &flipped, &Wanted::default(), "checksum");

    let mut bomb = npz(CompressionMethod::Deflated, &[("x.npy", &[0; 1000])]);
    let size = (npy("'|u1'", "False", "1000,", &[0; 1000]).len() as u64).to_le_bytes();
    let directory = position_of(b"PK\x01\x02", &bomb);
    let position = directory + position_of(&size, &bomb[directory..]);
    bomb[position..][..size.len()].copy_from_slice(&(1u64 << 40).to_le_bytes());
    assert_refused("a.npz", &bomb, &Wanted::default(), "past the limit of 1 GiB");
}

#[test]
fn a_jpeg_gives_its_pixels_as_they_are_stored() {
    let rgba = Wanted { format: Some(Format::named("rgba8").unwrap()), ..Wanted::default() };
    for (bytes, is_grey) in [(BASELINE_JPEG, false), (PROGRESSIVE_JPEG, false), (GREY_JPEG, true)] {
        let (_folder, file) = open("a.JPG", bytes, &rgba).unwrap();
        assert_eq!((file.extent, file.bytes), (Some([16, 8]), 16 * 8 * 4));
        for (pixel, at) in file.whole().unwrap().chunks(4).zip(0u8..) {
            let red = 40 + 8 * (at % 16);
            let expected = if is_grey { [red, red, red, 255] } else { [red, 60 + 12 * (at / 16), 128, 255] };
            assert!(pixel.iter().zip(expected).all(|(got, expected)| got.abs_diff(expected) <= 3), "{at}: {pixel:?}");
        }
        assert_eq!(open("a.jpeg", bytes, &Wanted::default()).unwrap().1.bytes, if is_grey { 128 } else { 3 * 128 });
        assert_refused("a.jpg", &bytes[..bytes.len() - 12], &rgba, "");
    }
    let mut enormous = BASELINE_JPEG.to_vec();
    let size = position_of(b"\xff\xc0", &enormous) + 5;
    enormous[size..][..4].fill(0xfe);
    assert_refused("a.jpg", &enormous, &rgba, "past the limit");
}

#[test]
fn a_container_is_never_read_as_raw_bytes() {
    let wanted = Wanted::default();
    for name in ["a.TIF", "a.exr", "a.wav", "a.csv.gz", "a.h5", "a.mat", "a.safetensors", "a.pt", "a.Xlsx", "a.json"] {
        assert_refused(name, &[0; 16], &wanted, "files are not read; ");
    }
    let signed: [(&[u8], &str); 7] = [
        (b"II*\0\x08\0\0\0", "TIFF"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03", "gzip"),
        (b"\x40\0\0\0\0\0\0\0{\"x\":{\"dtype\"", "safetensors"),
        (b"[1.5, 2.5]", "JSON"),
        (b"x y\n1.5 2.5\n3.5 4.5\n", "name it .txt"),
        (&npz(CompressionMethod::Stored, &[("data.pkl", &[1])]), "no NumPy array"),
    ];
    for (bytes, cause) in signed {
        assert_refused("a.bin", bytes, &wanted, cause);
        assert_eq!(outcome("a.raw", bytes, &wanted), joined(bytes, " "));
    }
    assert_eq!(outcome("a", &npy("'|u1'", "False", "1,", &[7]), &wanted), "7");
    assert_eq!(outcome("a.dat", &npz(CompressionMethod::Deflated, &[("x.npy", &[7])]), &wanted), "7");
    assert_eq!(outcome("a.jpg", &png(&[7], &Format::named("r8").unwrap(), [1, 1, 1]).unwrap(), &wanted), "7");
    assert_eq!(outcome("a.bin", GREY_JPEG, &wanted), outcome("a.jpg", GREY_JPEG, &wanted));
}

#[test]
fn raw_data_may_start_like_a_short_signature() {
    let starts: [&[u8]; 12] = [
        b"BM",
        b"\xff\xd8\xff",
        b"\x1f\x8b\x08",
        b"GIF",
        b"BZh",
        b"\x80\x04",
        b"PK",
        b"ID3",
        b"P5\n",
        b"[",
        b"MZ",
        b"1\n",
    ];
    for start in starts {
        for rest in [[0; 61], std::array::from_fn(|at| random(1, at as u64) as u8)] {
            let bytes = [start, &rest].concat();
            for name in ["a.bin", "a.f32", "a"] {
                let (_folder, file) = open(name, &bytes, &Wanted::default()).unwrap();
                assert_eq!((file.whole().unwrap(), file.digest), (bytes.as_slice(), file.stored_digest()));
            }
        }
    }
}

#[test]
fn damage_to_any_kind_is_no_panic() {
    let archive = npz(CompressionMethod::Deflated, &[("x.npy", &[1; 99])]);
    let array = npy("'>u2'", "True", "2, 3", &[0; 12]);
    let text = b",a,b\n0,\"1,5\",2\n# c\n1,3e2,4\n";
    for (name, sample) in [("a.npz", &archive[..]), ("a.npy", &array), ("a.jpg", PROGRESSIVE_JPEG), ("a.csv", text)] {
        let mut refused = 0;
        for trial in 0..100 {
            let mut bytes = sample.to_vec();
            bytes[random(trial, 0) as usize % sample.len()] = sample[random(trial, 1) as usize % sample.len()];
            refused += usize::from(outcome(name, &bytes, &typed(Scalar::F32, None)).starts_with("cannot read"));
        }
        assert!(refused > 0, "{name}");
    }
}

#[test]
fn every_spelling_of_a_table_gives_the_same_numbers() {
    let utf16: Vec<u8> = "\u{feff}é\tb\r\n1,5\t-2\r\n3\t4000\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        "1.5,-2\n3,4000",
        "sep=,\n1.5,\u{2212}2\n3,4000",
        "\u{feff}1.5, -2,\r\n3, 4000,\r\n\r\n",
        "# x y\n1.500000000000000000e+00 -2.000000000000000000e+00\n3.000000000000000000e+00 4.0e+03\n",
        "  1.5    -2  # first\n\n    3  4000\n",
        "1.5,\t-2\n3,\t4000\n",
        "a;b\n1,5;-2\n3;4.000,0\n",
        "Run 2\n\ntime (s),\"a, b\"\n\"1.5\",\"-2\"\n\"3\",\"4,000\"\n",
        "\"1,5\",-2\n3,4000\n",
        ",a,b\n0,1.5,-2\n1,3,4000\n",
        ",0,1\n0,1.5,-2\n1,3,4000\n",
        "\"\",\"a\",\"b\"\n\"one\",1.5,-2\n\"two\",3,4000\n",
        "value\n1,5\n-2\n3\n4000\n",
    ];
    for bytes in spellings.map(str::as_bytes).into_iter().chain([utf16.as_slice()]) {
        for count in [None, Some(4)] {
            let shown = String::from_utf8_lossy(bytes);
            assert_eq!(outcome("a.csv", bytes, &typed(Scalar::F32, count)), "1.5 -2 3 4000", "{shown}");
        }
    }
}

#[test]
fn text_is_read_as_the_type_that_is_wanted() {
    for (text, scalar, expected) in [
        ("nan -inf Infinity", Scalar::F32, "NaN -inf inf"),
        ("18446744073709551615 9007199254740993", Scalar::U64, "18446744073709551615 9007199254740993"),
        ("-9007199254740993;1", Scalar::I64, "-9007199254740993 1"),
        ("1.000000000000000000e+00 2.0 True False", Scalar::U8, "1 2 1 0"),
        ("0\n1\n2\n", Scalar::U8, "0 1 2"),
    ] {
        assert_eq!(outcome("a.txt", text.as_bytes(), &typed(scalar, None)), expected);
    }
    assert_refused("a.txt", b"1", &Wanted::default(), "`type` is needed");
}

#[test]
fn the_count_settles_what_text_leaves_open() {
    for (text, count, expected) in [
        ("1,5\n2,5\n", 4, "1 5 2 5"),
        ("0,1,2\n7,8,9\n", 6, "0 1 2 7 8 9"),
        ("0,1,2\n7,8,9\n", 3, "7 8 9"),
        ("1\n\n2\n", 2, "1 2"),
        ("1;2\n;\n", 2, "1 2"),
    ] {
        assert_eq!(outcome("a.csv", text.as_bytes(), &typed(Scalar::I32, Some(count))), expected);
    }
    assert_refused("a.csv", b"1,5\n2,5\n", &typed(Scalar::F32, Some(2)), "could be two numbers");
    assert_refused("a.csv", b"0\n1\n2\n", &typed(Scalar::F32, Some(2)), "pandas' header");
}

#[test]
fn faulty_or_ambiguous_text_is_refused_with_its_place() {
    for (text, cause) in [
        ("# a\n1,5\n2,5\n", "line 2: `1,5` could be two numbers"),
        ("0,1,2\n7,8,9\n", "line 1 counts from 0"),
        ("1,2,3\n4,5\n", "line 2, column 3: the row has 2 filled cells, but line 1 has 3"),
        ("a,b\n1,5,2,5\n", "line 2, column 3"),
        ("a,b,c\n1,2,\n", "line 2, column 3"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        ("1\n\n2\n", "line 2, column 1: the cell is empty"),
        ("a\n1\n\"\"\n", "line 3, column 1: the cell is empty"),
        ("#N/A\n2\n", "line 1, column 1: `#N/A` is not a number"),
        ("NA\n2\n", "line 1, column 1: `NA` is not a number"),
        ("1.O\n2\n", "line 1, column 1: `1.O` is not a number"),
        ("O 2\n3 4\n", "line 1, column 1: `O` is not a number"),
        ("x,2,3\n4,5,6\n", "line 1, column 1: `x` is not a number"),
        ("1;2\n3;1.234\n", "line 2, column 2: `1.234` is ambiguous"),
        ("1,\"2\n3,4\n", "line 1: a quotation mark is not closed"),
        ("1 2.5\n", "line 1, column 2: `2.5` is no integer"),
        ("1 nan\n", "line 1, column 2: `nan` is no integer"),
        ("1 -1\n", "line 1, column 2: -1 does not fit u64"),
        ("1e999\n", "too large"),
        ("9.007199254740993e15\n", "may have rounded it"),
        ("a,b\n", "holds no numbers"),
    ] {
        assert_refused("a.csv", text.as_bytes(), &typed(Scalar::U64, None), cause);
    }
}
