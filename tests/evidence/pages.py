from spadework.documents import Document

MILL = Document(
    url="https://mills.example/stone",
    title="Stone Mill",
    text="Stone Mill was founded in 1869 in Port Ellen. It employs 1,000 workers and grinds barley. "
    'A survey called it "the finest mill on the coast". Its revenue reached $1.2 million last year. '
    "The wheel was rebuilt on 4 March 1901.[2] Tickets are sold at https://tickets.example/mill. "
    "The North Road passes the Iron Bridge. Four ponds feed the race.",
)
LIGHT = Document(
    url="https://lights.example/cape",
    title="Cape Light",
    text="Cape Light is a lighthouse built in 1902 near Dunmore. Its tower is 42 metres tall.",
)
SOURCES = {1: MILL, 2: LIGHT}
