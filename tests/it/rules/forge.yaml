openapi: 3.1.0
info: { title: Forge, version: "1" }
components:
  parameters:
    owner: { name: owner, in: path, required: true, schema: { type: string } }
paths:
  /version:
    get: { operationId: getVersion }
  /repos/{owner}:
    parameters: [{ $ref: "#/components/parameters/owner" }]
    get: { operationId: listRepos }
    delete: { operationId: deleteRepos }
  /repos/{owner}/issues:
    parameters: [{ $ref: "#/components/parameters/owner" }]
    post:
      operationId: createIssue
      parameters: [{ name: filter, in: query, schema: { type: object } }]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                title: { type: string }
                hours: { type: number }
                urgent: { type: boolean }
                labels: { type: array, items: { type: string } }
                tasks: { type: array, items: { type: object, properties: { cost: { type: integer } } } }
  /repos/{owner}/copies:
    parameters: [{ $ref: "#/components/parameters/owner" }]
    post:
      operationId: createCopy
      parameters: [{ name: owner, in: query, schema: { type: string } }]
      requestBody:
        content:
          application/json: { schema: { type: object, properties: { org: { type: string } } } }
  /boards:
    post:
      operationId: createBoard
      parameters: [{ name: orgs, in: query, schema: { type: array, items: { type: string } } }]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: { Org: { type: string }, viewers: { type: array, items: { type: string } } }
  /notes:
    post: { operationId: createNote }
  /search/issues:
    post: { operationId: searchIssues }
  /search/replace:
    post: { operationId: searchAndReplace }
  /search/tokens:
    post: { operationId: searchTokens }
  /search/index:
    put: { operationId: searchIndex }
