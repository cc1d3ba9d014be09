"""A blog on MongoEngine: inheritance, references, indexes, atomic updates and text search."""

import sys
from datetime import datetime
from decimal import Decimal

import mongoengine as me
from mongoengine import Q


class Author(me.Document):
    number = me.SequenceField()
    email = me.EmailField(unique=True)
    earnings = me.Decimal128Field(default=Decimal("0.00"))
    home = me.PointField()


class Comment(me.EmbeddedDocument):
    by = me.StringField()
    votes = me.IntField(default=0)


class Post(me.Document):
    title = me.StringField(required=True)
    author = me.ReferenceField(Author, reverse_delete_rule=me.CASCADE)
    editor = me.ReferenceField(Author, dbref=True)
    tags = me.ListField(me.StringField())
    comments = me.EmbeddedDocumentListField(Comment)
    published = me.DateTimeField()
    views = me.IntField(default=0)

    meta = {
        "allow_inheritance": True,
        "ordering": ["-published"],
        "indexes": ["tags", ("author", "-published"), {"fields": ["$title"], "cls": False}],
    }


class Video(Post):
    seconds = me.FloatField()


class Visit(me.Document):
    page = me.StringField()

    meta = {"max_documents": 3, "max_size": 4096}


def titles(posts):
    return [post.title for post in posts]


def write():
    ada = Author(email="ada@example.com", home=[-0.12, 51.5]).save()
    bob = Author(email="bob@example.com", home=[2.35, 48.85]).save()
    try:
        Author(email="ada@example.com").save()
    except me.NotUniqueError as error:
        print("refused", error)
    for day, title in enumerate(["Brewing green tea", "Teas of India", "Roasting coffee"], 1):
        tags = ["drinks", title.split()[-1].lower()]
        Post(
            title=title, author=ada, editor=bob, tags=tags, published=datetime(2024, day, day)
        ).save()
    Video(title="Pouring coffee", author=bob, seconds=93.5, published=datetime(2024, 3, 9)).save()
    return ada, bob


def edit(ada):
    post = Post.objects.get(title__startswith="Brewing")
    post.comments.create(by="eve")
    post.comments.create(by="sam", votes=2)
    post.save()
    Post.objects(comments__by="eve").update_one(inc__comments__S__votes=5, add_to_set__tags="hot")
    print(Post.objects(tags="drinks").update(inc__views=10, pull__tags="india"))
    print(Post.objects(title__icontains="TEA").modify(new=True, max__views=99).views)
    print([(comment.by, comment.votes) for comment in post.reload().comments], post.tags)
    ada.modify(inc__earnings=Decimal("12.50"))
    print(ada.number, ada.earnings)
    print(Post.objects(title="Draft").upsert_one(set_on_insert__views=1).views)


def read(bob):
    print(titles(Post.objects), titles(Video.objects), titles(Post.objects[1:3]))
    print(titles(Post.objects(Q(views__gt=10) | Q(tags__size=0), published__exists=True)))
    print(titles(Post.objects(editor=bob, comments__match={"by": "sam", "votes__gte": 2})))
    print([(p.title, p.get_text_score()) for p in Post.objects.search_text("tea")])
    print([author.email for author in Author.objects(home__near=[2, 49])])
    print(Post.objects.distinct("tags"), Post.objects.sum("views"), Post.objects.average("views"))
    print(sorted(Post.objects(tags="drinks").item_frequencies("tags").items()))
    months = {"$group": {"_id": {"$month": "$published"}, "posts": {"$sum": 1}}}
    print(list(Post.objects.aggregate([months, {"$sort": {"_id": 1}}])))
    print(Post.compare_indexes(), Post._get_collection().index_information())


me.connect("blog", host=sys.argv[1], uuidRepresentation="standard")
ada, bob = write()
edit(ada)
read(bob)
for page in "abcde":
    Visit(page=page).save()
print([visit.page for visit in Visit.objects])
ada.delete()
print(titles(Post.objects))
