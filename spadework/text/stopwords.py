"""Words that say nothing of a subject, spelt as they are after folding. Rarity discounts those of other languages."""

_ENGLISH = """
a about also am an and any are as at be been being but by can could did do does doing for from had has have having he
her hers him his how i if in into is it its many me much my of on onto or our s shall she should so some such than that
the their theirs them then there these they this those to upon us was we were what when where whether which while who
whom whose why will with would you your
"""
_GREEK = """
ο η το οι τα του τησ των τον την τη τουσ τισ και να θα σε στο στη στην στον στα στισ στουσ με για απο που ωσ οτι
ειναι ηταν ενα ενασ μια τι ποιοσ ποια ποιο ποιοι ποιεσ ποιον ποιου ποτε πωσ ποσο ποσα ποσοι ποσεσ
ποσουσ γιατι
"""
_ARABIC = "في من علي الي عن ان او و ما ماذا متي اين كيف كم لماذا هل هو هي الذي التي الذين هذا هذه ذلك تلك كان مع اي"
_RUSSIAN = "и в во на с со к по из у о об от за для что кто как где когда какои какая какие сколько это был была"
_HINDI = "का की के को में से पर ने और है हैं था थी थे क्या कौन कब कहाँ किस कितने कितना"
_CHINESE = "的 了 是 在 和 吗 呢 谁 哪 什 么 什么 多少 哪个 哪些 哪里 何时 如何 是什 是谁"

STOP_WORDS = frozenset(" ".join([_ENGLISH, _GREEK, _ARABIC, _RUSSIAN, _HINDI, _CHINESE]).split())
