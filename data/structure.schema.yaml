type: object
properties:
  kind:
    enum: [canal, tunnel]
  opened:
    type: integer
    description: The year in which it opened
  length_km:
    type: number
    description: Its length in kilometres
