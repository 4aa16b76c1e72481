"""SQL that cuts a text into words, whatever their case, spacing and punctuation."""

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}"
_UNSPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Where a script has no spaces, a character stands for a word, or a consonant with its vowels.
_SYLLABLE = rf"[เ-ไເ-ໄ]?[{_UNSPACED}][\pMะาำະາຳ]*"
_WORD = rf"[{_IDEOGRAPHS}]|{_SYLLABLE}|(?:[^\PL{_IDEOGRAPHS}{_UNSPACED}]|[\pM\pN_])+"


def words_of(text: str) -> str:
    return f"regexp_extract_all(lower({text}), '{_WORD}')"
