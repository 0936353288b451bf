"""Each language's function words, negations and non-answers. No list has words that praise or blame, such as "well".

A pickled tokenizer holds only its languages' names, so an edit to a list changes how such a tokenizer reads.
"""

STOP_WORDS = {
    "dutch": """
        aan al alle alleen alles als ben bent bij daar dan dat de deze die dit doen doet door dus een eens elk elke en
        er erg even geweest haar had hadden heb hebben hebt heeft heel hem hen het hier hij hoe hun ie iemand iets ik
        in is je jij jou jouw jullie kan kon kunnen maar me meer men met mij mijn moet moeten na naar nog nu of om
        omdat onder ons onze ook op over tegen toch toen tot u uit uw van veel voor waar wanneer want waren was wat we
        wel welke werd werden wie wij wil word worden wordt zal ze zeer zelf zich zij zijn zo zoals zou zouden zullen
    """,
    "english": """
        a about above across actually after again against ago all almost along already also although always am among
        an and another any anybody anyone anything anyway anywhere are around as at be became because become becomes
        been before behind being below beside besides between both but by came can come comes coming could did do does
        doing done down during each either else especially etc even ever every everybody everyone everything few for
        from further get gets getting go goes going gone got gotten had has have having he hence her here hers herself
        him himself his how however i if im in indeed into is it its itself ive just let lets lot lots made make makes
        making many may maybe me might mine more most much must my myself now of off often oh on once one ones only
        onto or other others our ours ourselves out over own per perhaps quite rather really said same say says seem
        seemed seems several shall she should since so some somebody someone something sometimes somewhat somewhere
        still such than that thats the their theirs them themselves then there therefore these they thing things this
        those though through throughout thus till to toward towards two under unless until up upon us very via was we
        went were what whatever when whenever where whereas whether which while who whoever whom whose why will with
        within would yet you your yours yourself yourselves
    """,
    "french": """
        a afin ai aient ainsi ait alors après as au aussi autre autres aux avaient avais avait avant avec avez avoir
        avons ayant c ce ceci cela celle celles celui ces cet cette ceux chaque chez comme comment d dans de depuis
        des donc dont du déjà elle elles en encore entre es est est-ce et eu eux faire fait fut ici il ils j je l la
        le les leur leurs lorsque lui là m ma mais me mes moi mon même nos notre nous on ont ou où par parce pendant
        peut plus pour pourquoi puis qu quand que quel quelle quelque quelques qui quoi s sa se sera serait ses
        seulement si soit sommes son sont sous suis sur t ta te tes toi ton tous tout toute toutes très tu un une vers
        vos votre vous vraiment y à ça étaient étais était été êtes être
    """,
    "german": """
        aber alle allem allen aller alles als also am an andere anderen auch auf aus bei beim bereits bin bis bist da
        dabei dadurch dafür daher damit dann daran darauf das dass davon dazu daß dem den denen denn der deren des
        dessen dich die dies diese diesem diesen dieser dieses dir doch dort du durch ein eine einem einen einer eines
        einige einmal er es etwa etwas euch euer für ganz gar gewesen gibt hab habe haben hast hat hatte hatten hier
        hin hätte ich ihm ihn ihnen ihr ihre ihrem ihren ihrer im immer in ins ist ja jede jedem jeden jeder jedes
        jedoch jetzt kann konnte können könnte mal man mehr mein meine meinem meinen meiner mich mir mit muss musste
        müssen nach noch nun nur ob oder schon sehr sein seine seinem seinen seiner seit selbst sich sie sind so soll
        sollte sondern sowie um und uns unser unsere unter viel viele vom von vor war waren warum was weil welche wenn
        wer werde werden wie wieder will wir wird wirklich wo worden wurde wurden während wäre würde zu zum zur zwar
        zwischen über
    """,
    "italian": """
        a abbiamo ad affatto agli ai al alla alle allo allora altra altri altro anche ancora avere aveva avevo avuto
        che chi ci ciò coi col come con cosa così cui da dagli dai dal dalla dalle dallo davvero degli dei del della
        delle dello di dopo dove e ed era erano ero essere fa fare fatto fino fra fu già gli ha hai hanno ho i il in
        io la le lei li lo loro lui ma me mentre mi mia mie miei mio molto ne negli nei nel nella nelle nello noi
        nostra nostro o ogni per perché però più poi proprio può qua qualche quale quando quanto quel quella quelle
        quelli quello questa queste questi questo qui quindi sarebbe sarà se sei sempre si sia siamo solo sono sta
        stata stati stato stesso su sua sue sugli sui sul sulla sulle suo suoi te ti tra tu tua tuo tutta tutte tutti
        tutto un una uno vi voi è
    """,
    "portuguese": """
        a agora ainda algo algum alguma alguns antes ao aos apenas após aquela aquele aqui aquilo as assim até cada
        com como da das de dela delas dele deles depois desde dessa desse desta deste do dos e ela elas ele eles em
        entre então era eram essa essas esse esses esta estamos estar estas estava este estes estou está estão eu faz
        fazer foi foram fosse fui havia há isso isto já lhe lhes lá mais mas me mesmo meu meus minha minhas muita
        muito muitos na nas nessa nesse nesta neste no nos nossa nosso num numa nós o onde os ou outra outro outros
        para pela pelas pelo pelos pode pois por porque porém pra qual quando que quem se seja sendo ser seria será
        seu seus sido sobre somos sou sua suas são só também te tem temos tenho ter teu teve tinha toda todas todo
        todos tua tudo tão têm um uma umas uns você vocês vou à às é
    """,
    "russian": """
        а бы будет будто был была были было быть в вам вас ваш ведь весь во вообще вот все всего всегда всех всю вся
        всё вы где да даже для до его ее ей ему если есть еще ещё её ж же за здесь и из или им их к как какая какой ко
        когда которая которое которые который кто куда ли либо лишь между меня мне мной мое может можно мои мой моя мы
        на над надо нам нас наш него нее ней нем них но ну о об один он она они оно от очень перед по под после потом
        потому поэтому при про просто раз с сам свое свои свой свою себе себя сейчас со совсем та так такая также
        такие такой там тебе тебя тем теперь то тогда того тоже только том тот тут ты у уж уже хоть хотя чего чем
        через что чтоб чтобы эта эти этим этих это этого этой этом этот эту я
    """,
    "spanish": """
        a ahora al algo alguna algunas alguno algunos algún allí ante antes aquel aquella aquí así aunque aún cada
        como con cual cuando cómo de del desde después donde durante e el ella ellas ello ellos en entonces entre era
        eran eres es esa esas ese eso esos esta estaba estado estamos estar estas este esto estos estoy está están fue
        fueron ha haber había hace hacer han has hasta hay he hemos la las le les lo los me mi mientras mis misma
        mismo mucha muchas mucho muchos muy más mí nos nosotros nuestra nuestro o os otra otras otro otros para pero
        por porque puede pues que quien qué se sea según ser será sería si sido sino sobre solo somos son soy su sus
        sí sólo también tan tanto te tener tengo tenía ti tiene tienen toda todas todo todos tras tu tus tú un una
        unas uno unos usted ustedes y ya yo él
    """,
    "turkish": """
        acaba ama ancak arada artık aslında ayrıca aynı bana bazen bazı belki ben bence bende benden beni benim beri
        bile bir biraz biri birkaç birçok biz bize bizi bizim boyunca bu buna bunda bundan bunlar bunları bunu bunun
        burada böyle bütün da daha de diye diğer dolayı eden ederek ediyor en etmek etti eğer fakat gerçekten gibi göre
        hala halde hangi hatta hem hemen henüz hep hepsi her herkes hâlâ idi ile ilgili ise için içinde işte kadar
        kendi kendine kendisi kez ki kim mi mu mü mı nasıl ne neden nerede niye o olan olarak oldu olduğu olduğunu
        oldukça olmak olsa olup olur oluyor ona ondan onlar onlara onları onların onu onun orada sadece sana sen seni
        senin siz size sizi sizin sonra tarafından tüm var ve veya ya yani yine zaten çok çünkü önce öyle üzere
        üzerine şey şeyler şimdi şu şuna şunu şöyle
    """,
}

NEGATIONS = {
    "dutch": "geen nauwelijks nergens niemand niet niets niks noch nooit zonder",
    "english": "barely hardly neither never no nobody none nor not nothing without",
    "french": "aucun aucune guère jamais ne ni non pas rien sans",
    "german": "kaum kein keine keinem keinen keiner keines nicht nichts nie niemals ohne weder",
    "italian": "mai neanche nemmeno neppure nessun nessuna nessuno niente non nulla né senza",
    "portuguese": "jamais nada nao nem nenhum nenhuma ninguém nunca não sem",
    "russian": "без не нельзя нет ни никак никогда ничего",
    "spanish": "jamás nada nadie ni ninguna ninguno ningún no nunca sin tampoco",
    "turkish": "",  # "değil" and "yok" follow their word, so they count as words of their own
}

# What people write in place of an answer, and programs in place of a text. "No" is an answer, so it isn't here.
NON_ANSWERS = {
    "dutch": """
        geen, geen commentaar, geen idee, geen mening, geen opmerkingen, ik weet het niet, n.v.t., niet van toepassing,
        niets, niks, nvt, weet ik niet, weet niet
    """,
    "english": """
        #n/a, can't think of any, can't think of anything, [deleted], dk, do not know, does not apply,
        doesn't apply, don't know, dunno, i do not know, i don't know, i have no comment, i have no idea, i'm not sure,
        idk, n.a., n/a, na, nan, nil, no answer, no comment, no comments, no further comment, no further comments,
        no idea, no opinion, no response, none, none at this time, not applicable, not sure, nothing,
        nothing at this time, nothing comes to mind, nothing else, nothing in particular, nothing really,
        nothing to add, nothing to say, null, prefer not to answer, prefer not to say, [removed], unsure
    """,
    "french": """
        aucun, aucun commentaire, aucune, aucune idée, je ne sais pas, je sais pas, ne sais pas, ne sait pas, nsp,
        néant, pas de commentaire, r.a.s., ras, rien, rien à dire, rien à signaler, sans avis, sans commentaire,
        sans objet
    """,
    "german": """
        entfällt, ich weiss nicht, ich weiß es nicht, ich weiß nicht, k. a., k.a., ka, kein kommentar, keine,
        keine ahnung, keine angabe, keine angaben, nichts, nix, weiss nicht, weiß ich nicht, weiß nicht
    """,
    "italian": "nessun commento, nessuna, nessuno, niente, non applicabile, non lo so, non saprei, non so, nulla",
    "portuguese": """
        nada, nada a declarar, nao sei, nenhum, nenhuma, não se aplica, não sei, sem comentário, sem comentários
    """,
    "russian": "без комментариев, затрудняюсь ответить, не знаю, нет комментариев, нет ответа, ничего",
    "spanish": """
        nada, ninguna, ninguno, no aplica, no contesta, no lo sé, no sabe, no se, no sé, ns/nc, sin comentario,
        sin comentarios
    """,
    "turkish": "bilmiyorum, fikrim yok, hiçbiri, yok, yorum yok",
}
