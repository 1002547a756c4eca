"""The names of spoken languages, since OpenAI's API takes only their codes."""

from __future__ import annotations

import re

from splox import service

_CODES: dict[str, str] = dict(
    pair.split(":")
    for pair in re.findall(
        r"\S+",
        """afrikaans:af albanian:sq amharic:am arabic:ar armenian:hy assamese:as azerbaijani:az
        bashkir:ba basque:eu belarusian:be bengali:bn bosnian:bs breton:br bulgarian:bg burmese:my
        cantonese:yue castilian:es catalan:ca chinese:zh croatian:hr czech:cs danish:da dutch:nl
        english:en estonian:et faroese:fo farsi:fa filipino:tl finnish:fi flemish:nl french:fr
        galician:gl georgian:ka german:de greek:el gujarati:gu haitian:ht hausa:ha hebrew:he
        hindi:hi hungarian:hu icelandic:is indonesian:id irish:ga italian:it japanese:ja kannada:kn
        kazakh:kk khmer:km korean:ko lao:lo latin:la latvian:lv lingala:ln lithuanian:lt
        luxembourgish:lb macedonian:mk malagasy:mg malay:ms malayalam:ml maltese:mt mandarin:zh
        maori:mi marathi:mr mongolian:mn nepali:ne norwegian:no nynorsk:nn occitan:oc pashto:ps
        persian:fa polish:pl portuguese:pt punjabi:pa romanian:ro russian:ru sanskrit:sa serbian:sr
        shona:sn sindhi:sd sinhala:si slovak:sk slovenian:sl somali:so spanish:es sundanese:su
        swahili:sw swedish:sv tagalog:tl tajik:tg tamil:ta tatar:tt telugu:te thai:th tibetan:bo
        turkish:tr turkmen:tk ukrainian:uk urdu:ur uzbek:uz vietnamese:vi welsh:cy yiddish:yi
        yoruba:yo zulu:zu""",
    )
)


def code_of(language: str) -> str:
    """Returns the ISO 639 code for "Spanish", "Brazilian Portuguese", "es" or "es-MX".

    An empty string is returned unchanged.
    """
    language = language.strip().lower()
    for word in reversed(re.findall("[a-z]+", language[:100])):
        if word in _CODES:
            return _CODES[word]
    code = re.fullmatch("([a-z]{2,3})(?:[-_][a-z0-9]{2,4})?|", language)
    if not code:
        raise service.InvalidArguments(
            f'language {language!r:.50} is not known. Give its English name, such as "Spanish", or '
            'its ISO 639 code, such as "es", or leave it out.'
        )
    return code[1] or ""
