openapi: 3.1.0
info: {title: Orders, version: "1"}
paths:
  /orders:
    get:
      operationId: list_orders
      responses: {"200": {description: OK}}
  /refunds:
    get:
      operationId: list_refunds
      responses: {"200": {description: OK}}
