// A blog on mongoose, whose edits are random: node mongoose_blog.cjs URI SEED
const assert = require("node:assert/strict");
const mongoose = require("mongoose");

const [uri, seed] = process.argv.slice(2);
let state = Number(seed);
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
const word = () => `w${below(1e6)}`;

const { ObjectId } = mongoose.Schema.Types;
const Author = mongoose.model(
  "Author",
  new mongoose.Schema({
    email: { type: String, unique: true },
    name: String,
    address: { city: String, zip: String },
    prefs: { type: Map, of: Boolean },
  }),
);
const Post = mongoose.model(
  "Post",
  new mongoose.Schema(
    {
      author: { type: ObjectId, ref: "Author" },
      title: String,
      views: { type: Number, default: 0 },
      publishedAt: Date,
      tags: { type: [String], index: true },
      comments: [{ by: { type: ObjectId, ref: "Author" }, text: String }],
    },
    { timestamps: true },
  ).index({ author: 1, createdAt: -1 }),
);

const authorEdits = [
  (author) => (author.name = word()),
  (author) => (author.name = undefined),
  (author) => (author.address.city = word()),
  (author) => (author.address = { zip: word() }),
  (author) => author.prefs.set(word(), true),
];
const postEdits = [
  (post) => (post.title = word()),
  (post) => post.$inc("views", 1),
  (post) => (post.publishedAt = below(2) ? new Date() : null),
  (post) => post.tags.addToSet(word()),
  (post) => post.tags.pull(post.tags[0]),
  (post) => (post.tags = [word(), word()]),
  (post) => post.comments.push({ by: post.author, text: word() }),
  (post) => post.comments.length && (post.comments[below(post.comments.length)].text = word()),
];

async function edit(document, edits) {
  for (let count = below(3); count >= 0; count--) edits[below(edits.length)](document);
  await document.save();
}

async function main() {
  await mongoose.connect(uri);
  await Promise.all([Author.init(), Post.init()]);
  const authors = await Author.create(
    [1, 2, 3].map((n) => ({ email: `${seed}.${n}@example.com`, prefs: {} })),
  );
  const posts = await Post.insertMany(
    authors.flatMap((author) => [1, 2].map(() => ({ author, title: word(), tags: [seed] }))),
  );

  for (let round = 0; round < 100; round++) {
    await edit(await Author.findOne({ email: authors[below(3)].email }), authorEdits);
    await edit(await Post.findById(posts[below(6)].id), postEdits);
  }

  for (const author of authors) {
    const own = Post.find({ author }).sort("-createdAt").limit(10);
    const [latest] = await own.populate("author").populate("comments.by", "name");
    assert.equal(latest.author.email, author.email);
    assert.equal(await Post.countDocuments({ author }), 2);
  }
  await Post.find({ tags: { $in: [seed, word()] } }).populate("author");
  await Post.findByIdAndUpdate(posts[0].id, { $inc: { views: 1 } });
  await Post.aggregate().match({ author: authors[0]._id }).group({ _id: null, views: { $sum: "$views" } });
  await posts[0].deleteOne();
  assert.equal((await Post.deleteMany({ author: authors[2] })).deletedCount, 2);
  await mongoose.disconnect();
}

main();
