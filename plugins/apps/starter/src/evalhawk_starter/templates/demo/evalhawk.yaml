# Which judge best finds leaked personal data? Paths are relative to this file.
name: demo

# A model wrote and labelled these messages. README.md gives the rule behind the labels.
data: [messages.csv]

criteria: [personal-data]

judges:
  keyword: {type: "judges.py:Keyword"}
  clues: {type: "judges.py:Clues"}
  pii: {type: pii}  # built in; `evalhawk plugins judge` lists the others
