"""Each language's function words, negations and non-answers. No list has words that praise or blame, such as "well".

Published collections of stop lists aren't used, since they hold such words, and negations too.

A pickled tokenizer holds only its languages' names, so an edit to a list changes how such a tokenizer reads.
"""

STOP_WORDS = {
    "arabic": """
        أن أنا أنه أنها أو أي أيضا أيضًا إذا إلى إن التي الذي الذين الى ان بعد بعض به بها بين تلك تم ثم جدا حتى حول
        حيث خلال ذلك على عليه عليها عن عند عندما فإن في فيه فيها قبل قد كان كانت كل كما لأن لقد لكن له لها لي ما مثل
        مع من منذ نحن هذا هذه هل هم هناك هو هي و وفي وقد ولكن ومن وهو وهي يكون يمكن
    """,
    "bengali": """
        অনেক আছে আপনার আপনি আমরা আমাদের আমার আমি আর আরও ই এ এই এক একটা একটি এখন এটা এটি এবং এর ও ওই করতে করা করার
        করে করেছে করেন কাছে কারণ কি কিছু কিন্তু কী কে কোন কোনো খুব ছিল জন্য তবে তা তাই তাদের তার তারা তিনি তো থেকে
        পর পরে বা মধ্যে যদি যা যে সঙ্গে সব সাথে সে সেই হচ্ছে হতে হবে
    """,
    "bulgarian": """
        а аз ако бе беше би бил била били било бях бяха в вече ви вие все всички във го да до докато е един една
        едно за защо защото и или им има как както като когато което които който която към ли ме между ми много може
        му на нас ни ние но от още по при с са само се си след сме съм със също тази така те тези то това този той
        тук тя че ще
    """,
    "catalan": """
        a abans així això al algun alguna als altra altre altres amb aquell aquest aquesta aquestes aquests ara com
        de del dels des després durant el ell ella ells els em en encara entre era eren es estan està fer fins ha
        han havia he hem hi ho i ja jo la les li meu meva molt molts més nosaltres o on pel pels per perquè però
        poden pot qual quan que qui què ser seu seus seva seves si sobre són també tot tots té un una unes uns va
        vaig van és
    """,
    "croatian": """
        a ako ali bi bih bila bile bili bilo bio biti da do dok ga gde gdje i ih ili ima iz između ja jako je jedan
        jer još kad kada kako kao kod koja koje koji koju li me mi mnogo mogu moj moja može mu na nakon nam nas nego
        neki njegov o od on ona oni ova ovaj ovo pa po prema prije s sa sam samo se si smo ste su sve svi svoje ta
        taj tako također te to u uz vam već vrlo za zbog će ću šta što
    """,
    "czech": """
        a aby ale ani ano až bude by bych byl byla byli bylo být co další do i jak jako je jeho jejich její jen
        ještě již jsem jsme jsou jste já k kde kdy když která které který kteří mezi mi mně moje má mám mě může na
        nad nebo než o od on ona pak po pod podle pokud pouze pro proto protože před při s se si své ta tak také
        takže tam tato ten tento to toho tom tomu toto tu ty u už v ve velmi však vše z za ze že
    """,
    "danish": """
        af al alle alt at blev blive bliver da de dem den denne der deres det dette dig din disse du efter eller en
        end er et for fordi fra ham han hans har havde have hende hendes her hos hun hvad hvis hvor hvordan i ind
        jeg jo kan kun kunne man mange med meget men mere mig min mine mit mod ned noget nogle nu når og også om op
        os over på sig sin skal skulle som så til ud under var ved vi vil ville vores være været
    """,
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
    "finnish": """
        aina ehkä että he hän hänen itse ja jo joka jos jotka kaikki kanssa koska kuin kun me mikä minun minä missä
        mitä mukaan mutta myös ne niiden niin nyt nämä ole olen oli olisi olivat olla ollut on ovat se sekä sen
        siellä siinä siitä sinä sitten sitä tai te tämä tämän tässä vaan vaikka vain vielä voi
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
    "greek": """
        αλλά αν από αυτά αυτές αυτή αυτό αυτός για είμαι είναι είχε εγώ ενώ επίσης η θα και κατά μας με μετά μια μου
        μία να ο οι οποία οποίο που πιο πολύ προς πως σας σε σου στα στη στην στις στο στον στους τα τη την της τι
        τις το τον του τους των ως ένα ένας έχει έχουν έχω ή ήταν όλα όμως όπως όταν ότι
    """,
    "hebrew": """
        אבל או אולי אותה אותו אותי אותם אז אחד אחר אחרי אחת איך אך אל אלא אלה אלו אם אנו אנחנו אני אף אצל אשר את אתה
        אתם בגלל בה בו בין גם הוא הזאת הזה היא היה היו הייתה הייתי היתה הכל הם הן הרבה ואז ואני וגם והוא והיא וזה
        זאת זה זו יהיה יותר יכול יש כאשר כבר כדי כי כך כל כמה כמו לה להיות להם לו לי לך לכן למה לנו לפי לפני מאוד מה
        מי ממש מן עד עדיין עוד על עם רק שאני שהוא שהיא שזה שיש של שלה שלהם שלו שלי שלך שלכם שלנו שם
    """,
    "hindi": """
        अपना अपनी अपने अब आप इन इस इसके इसे उन उनके उस उसके उसे एक ऐसा और कर करता करते करना करने का कि किया किसी की
        कुछ के को कोई क्या गई गए गया जब जा जाता जाती जो तक तो था थी थे दिया द्वारा ने पर फिर बहुत बाद भी मुझे में
        मेरा मेरी मेरे मैं यह यहाँ या ये रहा रही रहे लिए लेकिन वह वे सकता सकते साथ से हम ही हुआ हुई हुए हूँ है हैं
        हो होता होती होने
    """,
    "hungarian": """
        a ahol akkor aki alatt amely amikor ami amit az azonban azt be csak de egy el ez ezt fel ha hanem hogy is
        itt kell ki között lehet lesz majd meg mert mi mint minden már még most nagyon olyan ott pedig szerint után
        vagy valamint van vannak volt voltak én és így úgy ő ők
    """,
    "indonesian": """
        ada adalah agar akan anda antara apa atau bagi bahwa banyak beberapa bisa dalam dan dapat dari dengan di dia
        hanya harus ia ini itu jika juga kami karena ke kepada ketika kita lagi lain lebih masih mereka namun oleh
        pada para saat saja sangat saya sebagai sebuah secara seperti setelah sudah tapi telah tersebut tetapi untuk
        yang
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
    "korean": """
        가장 같다 같아요 같은 거 것 것도 것으로 것은 것을 것이 것이다 것입니다 게 경우 그 그가 그것은 그냥
        그녀는 그는 그들은 그래서 그러나 그런 그런데 그리고 근데 나는 내 내가 너무 다른 다시 대한 대해 더 되는
        된 된다 될 됩니다 등 따라 때 때문에 또 또는 또한 많은 많이 매우 모두 모든 및 수 아주 어떤 여러 우리
        우리는 위한 위해 의해 이 이러한 이런 이를 있고 있는 있는데 있다 있습니다 있어 있어서 있어요 있었다
        있으며 있을 저 저는 정말 제 제가 조금 좀 중 진짜 통해 하고 하는 하지만 한 한다 할 함께 합니다 해서
        해요 했는데 했다 했습니다 했어요 후
    """,
    "norwegian": """
        alle at av bare ble bli blir da de deg dem den denne der deres det dette din disse du eller en enn er et
        etter for fordi fra ha hadde han hans har henne her hun hva hvis hvor hvordan i inn jeg kan kunne man mange
        med meg men mer min mitt mot mye noe noen nå når og også om opp oss over på seg sin skal skulle som så til
        under ut var ved veldig vi vil ville vår være vært å
    """,
    "persian": """
        آن آنها از است اما او این اگر با باید برای به بود بر بسیار تا خود خیلی در دارد دیگر را شد شده شما شود ما من
        می نیز ها های هر هستند هم همه و یا یک کرد کردن کند کنند که
    """,
    "polish": """
        a aby ale bardzo bo by był była było były być będzie co czy dla do gdy gdzie go i ich ja jak jako je jednak
        jego jej jest jestem jeszcze jeśli już kiedy która które który których lub ma mam mi mnie moja moje może
        można mój na nad nas o od on ona oraz po pod przed przez przy się sobie są ta tak także tam te tego tej ten
        też to tu tylko tym w we więc z za ze że żeby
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
    "romanian": """
        a acest acesta aceasta această aceste acum al ale am ar are au avea ca care ce cel cea cu cum când că dacă
        dar de decât despre din doar după e ea ei el este eu fi foarte fost iar la le lor lui mai mea meu mult o pe
        pentru poate prin până sa sau se sunt să său toate tot un unei unui va în între şi și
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
    "slovak": """
        a aby aj ako ale alebo ani až bol bola boli bolo bude by byť do ešte ho i ich ja je jeho jej k kde keď ktorá
        ktoré ktorí ktorý len ma majú medzi mi má mám môj môže na nad o od on ona po pod podľa pre pred preto
        pretože pri s sa si sme so som ste sú tak takže tam ten tento tiež to toho tom toto tu táto už v veľmi vo
        však všetko z za zo čo že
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
    "swedish": """
        alla allt att av bara blev bli blir de dem den denna deras dessa det detta dig din du där då efter eller en
        ett från för ha hade han hans har hon hur här i jag kan kommer kunde man med men mer mig min mina mitt mot
        mycket många nu när någon något några och också om oss på sedan sig sin sina ska skulle som så till under
        upp ut vad var vara varit vi vid vilket vår än är även över
    """,
    "tagalog": """
        akin aking ako ang ano at ay ba bakit dahil din dito habang iba isa isang ito iyon ka kami kanilang kanyang
        kapag kasi kay kaya ko kung lahat lamang lang mas may mga mo mula na naman namin nang ng nga ngunit ni nila
        nito niya noong o pa pag para pero po rin sa si sila siya talaga tayo upang yung
    """,
    "tamil": """
        அதன் அது அதை அந்த அல்லது அவர் அவர்கள் ஆகும் ஆனால் இது இந்த இருக்கிறது இருக்கும் இருந்தது இருந்து உங்கள் உள்ள
        உள்ளது உள்ளன என எனக்கு எனது என் என்ன என்பது என்ற என்று ஒரு கூட கொண்டு சில தான் நாங்கள் நான் நீங்கள் பற்றி பல
        போது போன்ற மற்றும் மிக மிகவும் மேலும் வரை வேண்டும்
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
    "ukrainian": """
        а або але би був була були було бути в вже ви вона вони воно все всі від він де для до дуже з за коли лише
        мене мені ми може між мій на навіть над нас по при про під після свої та так також там те ти тим то тому тут
        у це цей цього ця ці через чи що щоб я як яка який якщо які є і із її їх його
    """,
    "urdu": """
        آپ اب اس اسے ان اور اپنی اپنے اگر ایک بعد بھی بہت تو تک تھا تھی تھے جا جاتا جب جس جو رہا رہی رہے ساتھ سے
        لیکن لیے مجھے میرا میری میرے میں نے وہ پر کا کر کرتے کرنے کو کوئی کچھ کہ کی کیا کے گئی گا گیا ہم ہو ہوتا ہوں
        ہی ہیں ہے یا یہ
    """,
    "vietnamese": """
        bạn bị bởi cho chúng các cái có cũng của cả gì hay hoặc hơn họ khi là lại mà mình một nhiều như nhưng những
        nào này nó nên nếu ra rất rằng sau sẽ sự thì trong trên tôi tại từ và vào vì vẫn về với đang đã đó được đến
        để ở
    """,
}

NEGATIONS = {
    "arabic": "بدون لا لم لن ليس ليست ولا",
    "bengali": "",
    "bulgarian": "без не никога нищо няма",
    "catalan": "gens mai ni ningú no res sense tampoc",
    "croatian": "bez ne nema ni nije nikad nikada nisam nisu ništa",
    "czech": "bez ne nejsou není nic nikdy",
    "danish": "aldrig ikke ingen intet uden",
    "dutch": "geen nauwelijks nergens niemand niet niets niks noch nooit zonder",
    "english": "barely hardly neither never no nobody none nor not nothing without",
    "finnish": "ei eivät eikä en ilman",
    "french": "aucun aucune guère jamais ne ni non pas rien sans",
    "german": "kaum kein keine keinem keinen keiner keines nicht nichts nie niemals ohne weder",
    "greek": "δεν μη μην ούτε ποτέ χωρίς όχι",
    "hebrew": "אין אינה אינו בלי ולא לא ללא שאין שלא",
    "hindi": "",
    "hungarian": "nem nincs sem semmi soha",
    "indonesian": "belum bukan tak tanpa tidak",
    "italian": "mai neanche nemmeno neppure nessun nessuna nessuno niente non nulla né senza",
    "korean": "못 안",
    "norwegian": "aldri ikke ingen uten",
    "persian": "",
    "polish": "ani bez nic nie nigdy",
    "portuguese": "jamais nada nao nem nenhum nenhuma ninguém nunca não sem",
    "romanian": "fără nici nimic niciodată nu",
    "russian": "без не нельзя нет ни никак никогда ничего",
    "slovak": "bez nie nikdy nič",
    "spanish": "jamás nada nadie ni ninguna ninguno ningún no nunca sin tampoco",
    "swedish": "aldrig ej ingen inget inte utan",
    "tagalog": "di hindi huwag wala walang",
    "tamil": "",
    "turkish": "",  # "değil" and "yok" follow their word, so they count as words of their own
    "ukrainian": "без не немає ні ніколи нічого",
    "urdu": "",
    "vietnamese": "chưa chẳng không",
}

# What people write in place of an answer, and programs in place of a text. "No" is an answer, so it isn't here.
NON_ANSWERS = {
    "arabic": "لا أعرف, لا تعليق, لا شيء",
    "bengali": "জানি না, কিছু না",
    "bulgarian": "без коментар, не знам, нищо",
    "catalan": "no ho sé, res, sense comentaris",
    "croatian": "bez komentara, ne znam, ništa",
    "czech": "bez komentáře, nevím, nic",
    "danish": "ingen kommentar, intet, ved ikke",
    "dutch": """
        geen, geen commentaar, geen idee, geen mening, geen opmerkingen, ik weet het niet, n.v.t., niet van toepassing,
        niets, niks, nvt, weet ik niet, weet niet
    """,
    "english": """
        #n/a, asdf, can't think of any, can't think of anything, [deleted], dk, do not know, does not apply,
        doesn't apply, don't know, dunno, i do not know, i don't know, i have no comment, i have no idea, i'm not sure,
        idk, n.a., n/a, na, nan, nil, no answer, no comment, no comments, no further comment, no further comments,
        no idea, no opinion, no response, none, none at this time, not applicable, not sure, nothing,
        nothing at this time, nothing comes to mind, nothing else, nothing in particular, nothing really,
        nothing to add, nothing to say, null, prefer not to answer, prefer not to say, [removed], test, test message,
        testing, thank you, thanks, this is a test, thx, unsure
    """,
    "finnish": "ei kommenttia, ei mitään, en tiedä",
    "french": """
        aucun, aucun commentaire, aucune, aucune idée, je ne sais pas, je sais pas, ne sais pas, ne sait pas, nsp,
        néant, pas de commentaire, r.a.s., ras, rien, rien à dire, rien à signaler, sans avis, sans commentaire,
        sans objet
    """,
    "german": """
        entfällt, ich weiss nicht, ich weiß es nicht, ich weiß nicht, k. a., k.a., ka, kein kommentar, keine,
        keine ahnung, keine angabe, keine angaben, nichts, nix, weiss nicht, weiß ich nicht, weiß nicht
    """,
    "greek": "δεν ξέρω, κανένα σχόλιο, τίποτα",
    "hebrew": "אין תגובה, כלום, לא יודע, לא יודעת",
    "hindi": "कुछ नहीं, पता नहीं",
    "hungarian": "nem tudom, semmi",
    "indonesian": "tidak ada, tidak tahu",
    "italian": "nessun commento, nessuna, nessuno, niente, non applicabile, non lo so, non saprei, non so, nulla",
    "korean": "모르겠습니다, 모름, 없습니다, 없음",
    "norwegian": "ingen kommentar, ingenting, vet ikke",
    "persian": "نمی دانم, هیچ",
    "polish": "brak, brak uwag, nic, nie wiem",
    "portuguese": """
        nada, nada a declarar, nao sei, nenhum, nenhuma, não se aplica, não sei, sem comentário, sem comentários
    """,
    "romanian": "nimic, nu știu",
    "russian": "без комментариев, затрудняюсь ответить, не знаю, нет комментариев, нет ответа, ничего",
    "slovak": "bez komentára, neviem, nič",
    "spanish": """
        nada, ninguna, ninguno, no aplica, no contesta, no lo sé, no sabe, no se, no sé, ns/nc, sin comentario,
        sin comentarios
    """,
    "swedish": "inga kommentarer, ingenting, vet ej, vet inte",
    "tagalog": "hindi ko alam, wala",
    "tamil": "எதுவும் இல்லை, தெரியாது",
    "turkish": "bilmiyorum, fikrim yok, hiçbiri, yok, yorum yok",
    "ukrainian": "без коментарів, не знаю, нічого",
    "urdu": "معلوم نہیں, کچھ نہیں",
    "vietnamese": "không biết, không có",
}

# These three apply only where the tokenizer finds the language itself.
MORE_STOP_WORDS = {
    "french": "car celui-ci ci deux doit dès peuvent selon seront toujours tandis",
    "german": """
        ab anderer anderes beiden deshalb gab gegen geht jemand kam kommt konnten macht machen mache meines möchte
        obwohl sollen sollten solche welcher welches weiter wollen zwei allerdings aufgrund bereits besonders bzw daher
        dafür daran darauf darüber davon dazu dennoch deren dessen eher einigen einiger etwa fast häufig innerhalb je
        jedoch meist meisten mehrere nachdem neben oft pro sogar sowie sowohl trotz vielen zudem zum zwar
    """,
    "spanish": """
        además alrededor ambos aun casi contra cuales cualquier cuyo cuál debe deben debido demás dentro dos dónde
        embargo fuera habían hacia hizo incluso luego mediante menudo mientras obstante podría pueden puedo quienes
        sean según siendo suele suelen tal tales tras través varias varios vez
    """,
}
UNSPACED_STOP_WORDS = {
    "chinese": """
        一 一下 一个 一些 一直 一种 一起 上 下 与 个 中 为 为了 为什么 之 之一 之后 也 了 于 人们 什么 从 他
        他们 以 以及 们 任何 会 但 但是 你 你们 使 做 其 其中 其他 再 到 则 却 去 又 及 只 可 可以 可能 吗 后
        向 吧 呢 和 啊 因为 因此 在 地 多 太 她 如 如何 如果 它 它们 对 将 就 就是 已 已经 并 并且 应该 当 很
        得 怎么 您 我 我们 或 或者 所 所以 所有 才 把 时 是 更 最 有 有些 来 此 比 然后 用 由 由于 的 着 等
        给 而 而且 能 能够 自己 虽然 被 要 让 许多 该 说 过 还 还是 这 这个 这些 这样 这种 通过 那 那些 都 里
        非常 與 個 為 於 什麼 從 他們 們 會 則 卻 嗎 後 因為 對 將 已經 並 當 怎麼 我們 時 來 給 讓 該 說 過
        還 這 這個 這些 年 月 日 人 每 作为 成为 进行 通常 至 仍 仍然 内 既 者 前 尽管 根据 甚至 例如 包括
        其实 不过 然而 此外 同时 以便 无论 关于 对于 之间 之前 很多 大多数 各种 某些 每个 一次 一场 一名 一位 曾 便 即
        正在 应 须 必须 较 这里 那里 这么 那么 还有 只是 只有 一样
    """,
    "japanese": "あ か が こ し す そ た だ て で と な に の は へ ま も や る れ を",
}
UNSPACED_NEGATIONS = {"chinese": "不 不会 不是 不能 无法 没 没有 不會 無法 沒 沒有", "japanese": ""}
UNSPACED_NON_ANSWERS = {
    "chinese": "不知道, 无, 无意见, 没意见, 没有, 沒有, 無",
    "japanese": "なし, わからない, 特にありません, 特になし",
}
