"""An archive in GridFS: a 100 MB file, read whole and in parts, and a small one in revisions."""

import sys
from hashlib import sha256
from random import Random

from gridfs import GridFSBucket, NoFile
from pymongo import MongoClient

MEGABYTE = 1 << 20


def store_film(bucket):
    random, digest = Random(0), sha256()
    with bucket.open_upload_stream("film.raw", metadata={"year": 1927}) as film:
        for _ in range(100):
            reel = random.randbytes(MEGABYTE)
            digest.update(reel)
            film.write(reel)
    return digest.digest()


def read_film(bucket, stored_digest):
    with bucket.open_download_stream_by_name("film.raw") as film:
        print(film.length, "bytes, intact:", sha256(film.read()).digest() == stored_digest)
        for offset in (70 * MEGABYTE, film.chunk_size - 4, film.length - 8):
            film.seek(offset)
            print(offset, film.read(8).hex())


def revise_notes(bucket):
    first = bucket.upload_from_stream("notes.txt", b"draft")
    bucket.rename(first, "notes.old")
    bucket.upload_from_stream("notes.txt", b"final")
    print([(file.filename, file.read()) for file in bucket.find({"length": 5}, sort=[("_id", 1)])])
    bucket.delete(first)
    try:
        bucket.open_download_stream_by_name("notes.old")
    except NoFile:
        print("notes.old is gone")


with MongoClient(sys.argv[1]) as client:
    archive = client.archive
    bucket = GridFSBucket(archive)
    read_film(bucket, store_film(bucket))
    revise_notes(bucket)
    sizes = {"_id": None, "chunks": {"$count": {}}, "bytes": {"$sum": {"$binarySize": "$data"}}}
    print(list(archive.fs.chunks.aggregate([{"$group": sizes}])))
    print(archive.fs.files.index_information(), archive.fs.chunks.index_information())
    bucket.delete(archive.fs.files.find_one({"metadata.year": 1927})["_id"])
    print(archive.fs.chunks.count_documents({}), "chunk left")
