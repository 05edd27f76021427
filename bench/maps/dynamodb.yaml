# What the DynamoDB workloads are held to. They append to `patterns`, so it comes last.
version: 1

tables:
  bench: { key: [PK, SK] }

patterns:
  profile:
    dynamodb: { GetItem: bench, key: { PK: "CUS#<string>", SK: PROFILE } }
  order:
    dynamodb: { GetItem: bench, key: { PK: "CUS#<string>", SK: "ORD#<string>" } }
  orders:
    dynamodb: { Query: bench, key: { PK: "CUS#<string>", SK: { begins_with: "ORD#" } } }
  put-draft:
    dynamodb: { PutItem: bench, key: { PK: "DRAFT#<string>", SK: <string> } }
  order-by-statement:
    dynamodb: { statement: "SELECT * FROM bench WHERE PK = ? AND SK = ?" }
