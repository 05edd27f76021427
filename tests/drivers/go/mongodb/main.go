// The scenario of tests/e2e/mongodb/test_drivers.py, on the official Go driver.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

var ctx = context.Background()

func main() {
	client := must(mongo.Connect(options.Client().ApplyURI(os.Args[1])))
	defer client.Disconnect(ctx)
	customers := client.Database("store").Collection("customers")
	orders := client.Database("store").Collection("orders")
	results := map[string]any{}

	must(customers.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: bson.M{"email": 1}}))
	must(orders.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: bson.M{"customer": 1}}))
	must(customers.InsertMany(ctx, series(5, customer)))
	results["inserted"] = len(must(orders.InsertMany(ctx, series(250, order))).InsertedIDs)

	honest := bson.M{"email": "c1@example.com", "passwordHash": "h1"}
	results["login"] = must(customers.FindOne(ctx, honest).Raw()).Lookup("_id").Int32()
	inPages := options.Find().SetSort(bson.M{"total": -1}).SetBatchSize(7)
	results["paged"] = column(must(orders.Find(ctx, bson.M{"customer": 2}, inPages)), "total")
	results["counted"] = must(orders.CountDocuments(ctx, bson.M{"customer": 2}))
	paid := bson.M{"$set": bson.M{"status": "paid"}}
	results["updated"] = must(orders.UpdateMany(ctx, bson.M{"customer": 3}, paid)).ModifiedCount
	var statuses []string
	check(orders.Distinct(ctx, "status", bson.M{"customer": 3}).Decode(&statuses))
	results["statuses"] = statuses
	results["spent"] = column(must(orders.Aggregate(ctx, []bson.M{
		{"$match": bson.M{"customer": 4}},
		{"$group": bson.M{"_id": "$status", "spent": bson.M{"$sum": "$total"}}},
	})), "spent")

	changes := must(orders.Watch(ctx, mongo.Pipeline{}))
	defer changes.Close(ctx)
	session := must(client.StartSession())
	defer session.EndSession(ctx)
	charged := must(session.WithTransaction(ctx, func(ctx context.Context) (any, error) {
		must(orders.InsertOne(ctx, order(250)))
		charge := bson.M{"$inc": bson.M{"credit": -30}}
		after := options.FindOneAndUpdate().SetReturnDocument(options.After)
		return customers.FindOneAndUpdate(ctx, bson.M{"_id": 0}, charge, after).Raw()
	}))
	results["credit"] = charged.(bson.Raw).Lookup("credit").Int32()
	changes.Next(ctx)
	check(changes.Err())
	results["changed"] = changes.Current.Lookup("documentKey", "_id").Int32()
	results["deleted"] = must(orders.DeleteMany(ctx, bson.M{"customer": 1})).DeletedCount

	injected := bson.M{"email": "c1@example.com", "passwordHash": bson.M{"$ne": nil}}
	results["injection"] = outcome(customers.FindOne(ctx, injected).Err())
	results["scan"] = outcome(orders.FindOne(ctx, bson.M{"total": 7}).Err())
	results["afterwards"] = must(orders.CountDocuments(ctx, bson.M{"customer": 0}))
	check(json.NewEncoder(os.Stdout).Encode(results))
}

func customer(n int) bson.M {
	email, hash := fmt.Sprintf("c%d@example.com", n), fmt.Sprintf("h%d", n)
	return bson.M{"_id": n, "email": email, "passwordHash": hash, "credit": 100}
}

func order(n int) bson.M {
	return bson.M{"_id": n, "customer": n % 5, "total": n, "status": "new"}
}

func series(length int, document func(int) bson.M) (documents []bson.M) {
	for n := range length {
		documents = append(documents, document(n))
	}
	return documents
}

func column(cursor *mongo.Cursor, field string) (values []int32) {
	for cursor.Next(ctx) {
		values = append(values, cursor.Current.Lookup(field).Int32())
	}
	check(cursor.Err())
	return values
}

func outcome(err error) any {
	var refusal mongo.CommandError
	if errors.As(err, &refusal) {
		return map[string]any{"code": refusal.Code, "message": refusal.Message}
	}
	check(err)
	return "answered"
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
