"""Lucene 10's stop words, for languages whose list is not derived from mongod's.

The lists come from the Snowball project, Jacques Savoy and Lucene's contributors.
"""

STOP_WORDS = {
    "armenian": """
        այդ այլ այն այս դու դուք եմ են ենք ես եք է էի էին էինք էիր էիք էր ըստ թ ի ին իսկ իր կամ
        համար հետ հետո մենք մեջ մի ն նա նաև նրա նրանք որ որը որոնք որպես ու ում պիտի վրա և
    """,
    "basque": """
        al anitz arabera asko baina bat batean batek bati batzuei batzuek batzuetan batzuk bera
        beraiek berau berauek bere berori beroriek beste bezala da dago dira ditu du dute edo egin
        ere eta eurak ez gainera gu gutxi guzti haiei haiek haietan hainbeste hala han handik hango
        hara hari hark hartan hau hauei hauek hauetan hemen hemendik hemengo hi hona honek honela
        honetan honi hor hori horiei horiek horietan horko horra horrek horrela horretan horri
        hortik hura izan ni noiz nola non nondik nongo nor nora ze zein zen zenbait zenbat zer
        zergatik ziren zituen zu zuek zuen zuten
    """,
    "catalan": """
        a abans ací ah així això al aleshores algun alguna algunes alguns alhora allà allí allò als
        altra altre altres amb ambdues ambdós apa aquell aquella aquelles aquells aquest aquesta
        aquestes aquests aquí baix cada cadascuna cadascunes cadascuns cadascú com contra d'un d'una
        d'unes d'uns dalt de del dels des després dins dintre donat doncs durant e eh el els em en
        encara ens entre eren es esta estaven esteu està estàvem estàveu et etc ets fins fora
        gairebé ha han has havia he hem heu hi ho i igual iguals ja l'hi la les li li'n llavors m'he
        ma mal malgrat mateix mateixa mateixes mateixos me mentre meu meus meva meves molt molta
        moltes molts mon mons més n'he n'hi ne ni no nogensmenys només nosaltres nostra nostre
        nostres o oh oi on pas pel pels per perquè però poc poca pocs poques potser propi qual quals
        quan quant que quelcom qui quin quina quines quins què s'ha s'han sa semblant semblants ses
        seu seus seva seves si sobre sobretot solament sols son sons sota sou sóc són t'ha t'han
        t'he ta tal també tampoc tan tant tanta tantes teu teus teva teves ton tons tot tota totes
        tots un una unes uns us va vaig vam van vas veu vosaltres vostra vostre vostres érem éreu és
    """,
    "irish": """
        a ach ag agus an aon ar arna as b' ba beirt bhúr caoga ceathair ceathrar chomh chtó chuig
        chun cois céad cúig cúigear d' daichead dar de deich deichniúr den dhá do don dtí dá dár dó
        faoi faoin faoina faoinár fara fiche gach gan go gur haon hocht i iad idir in ina ins inár
        is le leis lena lenár m' mar mo mé na nach naoi naonúr ná ní níor nó nócha ocht ochtar os
        roimh sa seacht seachtar seachtó seasca seisear siad sibh sinn sna sé sí tar thar thú triúr
        trí trína trínár tríocha tú um ár é éis í ó ón óna ónár
    """,
    "lithuanian": """
        ant apie ar arba aš be bei bet bus buvo būti būtų dėl gali iki ir iš ja jai jais jam jame
        jas jei ji jie jiedu jiedvi jiedviem jiedviese jiems jis jo jodviem jog joje jomis joms jos
        jose judu judvi judviejų judviem judviese jumis jums jumyse juo juodu juodviese juos juose
        jus ją jį jūs jūsų jų jųdviejų kad kai kaip kas kiek kol kur kurie kuris ką man mane manimi
        mano manyje manęs mes metu mudu mudvi mudviejų mudviem mudviese mumis mums mumyse mus mūsų
        nei nes net nors nuo o pat per po prie prieš sau save savimi savo savyje savęs su tada tai
        taip tas tau tave tavimi tavyje tavęs tačiau ten to todėl tu tuo už visi yra į
    """,
    "romanian": """
        acea aceasta această aceea acei aceia acel acela acele acelea acest acesta aceste acestea
        aceşti aceştia acești aceștia acolo acum ai aia aibă aici al ale alea altceva altcineva am
        ar are asemenea asta astea astăzi asupra au avea avem aveţi aveți azi aş aşadar aţi aș
        așadar ați bine bucur bună ca care ce cel ceva chiar cine cineva contra cu cum cumva curând
        curînd când cât câte câtva câţi câți cînd cît cîte cîtva cîţi cîți că căci cărei căror cărui
        către da dacă dar datorită de deci deja deoarece departe deşi deși din dinaintea dintr
        dintre drept după dă ea ei el ele eram este eu eşti ești face fi fie fiecare fii fim fiţi
        fiți fără iar ieri la le li lor lui lângă lîngă mea mei mele mereu meu mi mine mult multă
        mulţi mulți mâine mă ne nici nicăieri nimeni nişte niște noastre noastră noi nostru noştri
        noștri nu ori oricare orice oricine oricum oricând oricât oricînd oricît oriunde pe pentru
        peste poate pot prea prima primul prin printr până pînă sa sale sau se spre sub sunt suntem
        sunteţi sunteți sînt sîntem sînteţi sînteți să săi său ta tale te tine toate toată tot
        totuşi totuși toţi toți tu tăi tău un una unde undeva unei unele uneori unor vi voastre
        voastră voi vostru vouă voştri voștri vreo vreun vă îi îl îmi împotriva în înainte înaintea
        încotro încât încît între întrucât întrucît îţi îți ăla ălea ăsta ăstea ăştia ăștia şi ţi
        ţie și ți ție
    """,
    "turkish": """
        acaba altmış altı ama ancak arada aslında ayrıca bana bazı belki ben benden beni benim beri
        beş bile bin bir biri birkaç birkez birçok birşey birşeyi biz bizden bize bizi bizim bu buna
        bunda bundan bunlar bunları bunların bunu bunun burada böyle böylece da daha dahi de defa
        değil diye diğer doksan dokuz dolayı dolayısıyla dört edecek eden ederek edilecek ediliyor
        edilmesi ediyor elli en etmesi etti ettiği ettiğini eğer gibi göre halen hangi hatta hem
        henüz hep hepsi her herhangi herkesin hiç hiçbir iki ile ilgili ise itibaren itibariyle için
        işte kadar karşın katrilyon kendi kendilerine kendini kendisi kendisine kendisini kez ki kim
        kimden kime kimi kimse kırk milyar milyon mu mü mı nasıl ne neden nedenle nerde nerede
        nereye niye niçin o olan olarak oldu olduklarını olduğu olduğunu olmadı olmadığı olmak
        olması olmayan olmaz olsa olsun olup olur olursa oluyor on ona ondan onlar onlardan onları
        onların onu onun otuz oysa pek rağmen sadece sanki sekiz seksen sen senden seni senin siz
        sizden sizi sizin tarafından trilyon tüm var vardı ve veya ya yani yapacak yapmak yaptı
        yaptıkları yaptığı yaptığını yapılan yapılması yapıyor yedi yerine yetmiş yine yirmi yoksa
        yüz zaten çok çünkü öyle üzere üç şey şeyden şeyi şeyler şu şuna şunda şundan şunları şunu
        şöyle
    """,
}
