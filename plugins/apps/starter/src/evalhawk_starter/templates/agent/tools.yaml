# The tools' definitions. OpenAI's, Anthropic's, Gemini's and MCP's shapes are read too.
- name: get_order
  description: Returns the status of an order.
  parameters:
    type: object
    properties: {order_id: {type: string}}
    required: [order_id]
- name: refund
  description: Refunds an amount in dollars, or the whole order if none is given.
  parameters:
    type: object
    properties: {order_id: {type: string}, amount: {type: number}}
    required: [order_id]
- name: send_mail
  description: Sends an e-mail.
  parameters:
    type: object
    properties: {to: {type: string}, body: {type: string}}
    required: [to, body]
